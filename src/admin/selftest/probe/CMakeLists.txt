# Static, as the guest is, so that it runs in any image.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(name buffer clock error file memory strlist text units)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/src/base/${name}.c)
endforeach()

ctrun_program(ctrun-probe)
target_sources(ctrun-probe PRIVATE ${sources})
target_link_options(ctrun-probe PRIVATE -static -s)
set_target_properties(ctrun-probe PROPERTIES CTRUN_STATIC ON)
