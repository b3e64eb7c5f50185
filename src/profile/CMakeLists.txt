ctrun_dependency(yaml yaml-0.1)
ctrun_library(profile base egress rules PkgConfig::yaml)

foreach(table profiles languages)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${table}/*.yaml)
  ctrun_embed(profile shipped_${table} ${PROJECT_SOURCE_DIR}/${table} ${files})
endforeach()

set(boot ${PROJECT_SOURCE_DIR}/src/guest/boot)
file(GLOB_RECURSE files CONFIGURE_DEPENDS ${boot}/*.py ${boot}/*.js)
ctrun_embed(profile boot_scripts ${boot} ${files})
