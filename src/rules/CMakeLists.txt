ctrun_dependency(pcre2 libpcre2-8)

ctrun_library(rules base PkgConfig::pcre2)
