ctrun_library(backend base)
