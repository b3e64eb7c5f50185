# `cpack` in the build folder makes a .deb for the release of Debian or Ubuntu that it runs on.

set(CPACK_PACKAGE_CONTACT "The ctrun authors <ctrun@packages.invalid>"
    CACHE STRING "The Maintainer of the .deb")
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(deb ${PROJECT_SOURCE_DIR}/packaging/deb)
set(CPACK_PRE_BUILD_SCRIPTS ${deb}/Policy.cmake)
file(READ ${deb}/description CPACK_DEBIAN_PACKAGE_DESCRIPTION)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${deb}/postinst ${deb}/prerm ${deb}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# No engine is a dependency: it may be remote or a cluster, and tiers 1 and 2 need none.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "docker.io | docker-ce | moby-engine | podman, bubblewrap, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, openssh-client, runsc")

include(CPack)
