ctrun_library(mcp tools)
ctrun_program(ctrun-mcp mcp)
