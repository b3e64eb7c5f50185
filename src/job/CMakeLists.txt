ctrun_library(job cli)
