ctrun_dependency(curl libcurl)
ctrun_dependency(archive libarchive)

ctrun_library(docker_backend backend PkgConfig::curl PkgConfig::archive)
