ctrun_dependency(microhttpd libmicrohttpd)

ctrun_library(http job profile PkgConfig::microhttpd)
ctrun_program(ctrun-serve http)
