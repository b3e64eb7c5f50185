ctrun_dependency(curl libcurl)
ctrun_dependency(archive libarchive)

ctrun_library(docker_backend backend PkgConfig::curl PkgConfig::archive)
ctrun_embed(docker_backend docker_files ${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/seccomp.json)
