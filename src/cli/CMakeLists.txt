ctrun_library(cli client)
ctrun_program(ctrun cli)
