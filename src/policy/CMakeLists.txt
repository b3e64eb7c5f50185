ctrun_library(policy profile rules base)
