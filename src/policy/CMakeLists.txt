ctrun_library(policy rules base)
