ctrun_static_program(ctrun-probe)
