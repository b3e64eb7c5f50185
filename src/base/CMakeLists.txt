ctrun_dependency(cjson libcjson)
ctrun_dependency(crypto libcrypto)

# Programs are linked --as-needed, so only those that call base/crypto.h load libcrypto.
ctrun_library(base PkgConfig::cjson PkgConfig::crypto Threads::Threads m)
