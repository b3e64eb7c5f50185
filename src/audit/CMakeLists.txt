ctrun_dependency(pcre2 libpcre2-8)

ctrun_library(audit base PkgConfig::pcre2)
