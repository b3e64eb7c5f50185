# Like the guest, it is static and compiles its own copy of what it uses of base.
foreach(name buffer clock error file memory strlist text units)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/src/base/${name}.c)
endforeach()

ctrun_program(ctrun-pod)
target_sources(ctrun-pod PRIVATE ${sources})
target_link_options(ctrun-pod PRIVATE -static $<$<CONFIG:Release>:-s>)
set_target_properties(ctrun-pod PROPERTIES CTRUN_STATIC ON)
