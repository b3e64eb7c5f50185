ctrun_library(batch job)
ctrun_program(ctrun-batch batch)
