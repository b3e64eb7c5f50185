# Brings the files that CPack has staged into the form that Debian's policy asks for.

set(root ${CPACK_TEMPORARY_DIRECTORY})
set(doc ${root}/usr/share/doc/ctrun)
set(here ${CMAKE_CURRENT_LIST_DIR})

file(READ ${doc}/LICENSE licence)
file(REMOVE ${doc}/LICENSE)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
foreach(name copyright changelog)
  configure_file(${here}/${name}.in ${doc}/${name} @ONLY NO_SOURCE_PERMISSIONS)
endforeach()
configure_file(${here}/lintian-overrides ${root}/usr/share/lintian/overrides/ctrun
               COPYONLY NO_SOURCE_PERMISSIONS)

# Debian's zsh looks in site-functions only under /usr/local.
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)

file(GLOB manuals ${root}/usr/share/man/man1/*)
execute_process(COMMAND gzip -9n ${manuals} ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX ${root} COMMAND_ERROR_IS_FATAL ANY)
