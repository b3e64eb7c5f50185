ctrun_library(wire base)
