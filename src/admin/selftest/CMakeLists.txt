ctrun_library(selftest client audit base)
ctrun_program(ctrun-selftest selftest)
add_subdirectory(probe)
