ctrun_static_program(ctrun-pod)
