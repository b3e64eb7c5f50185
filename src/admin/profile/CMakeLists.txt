ctrun_program(ctrun-profile profile)
