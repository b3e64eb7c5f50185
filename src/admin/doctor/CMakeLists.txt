ctrun_library(doctor docker_backend kubernetes_backend profile)
ctrun_program(ctrun-doctor doctor)
