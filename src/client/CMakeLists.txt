ctrun_library(client wire)
