ctrun_program(ctrun-audit audit)
