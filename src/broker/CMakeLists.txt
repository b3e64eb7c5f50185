ctrun_dependency(archive libarchive)

ctrun_library(broker wire profile policy audit egress packages docker_backend process_backend
              kubernetes_backend PkgConfig::archive)
ctrun_program(ctrund broker)
