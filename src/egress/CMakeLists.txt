ctrun_library(egress base)
