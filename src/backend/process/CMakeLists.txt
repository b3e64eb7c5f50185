ctrun_library(process_backend backend base)
ctrun_program(ctrun-keeper process_backend)
