ctrun_library(job client)
