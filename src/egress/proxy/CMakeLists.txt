ctrun_dependency(curl libcurl)
ctrun_dependency(seccomp libseccomp)

ctrun_library(egress_proxy egress PkgConfig::curl PkgConfig::seccomp)
ctrun_program(ctrun-egress egress_proxy)
