ctrun_program(ctrun-package packages docker_backend)
