ctrun_library(mcp batch tools)
ctrun_program(ctrun-mcp mcp)
