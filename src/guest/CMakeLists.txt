# The guest is static, so that it runs in any image. It compiles its own copy of the little that it
# uses of base and wire, since those libraries link cJSON and, in some builds, the sanitizers.
file(GLOB sources CONFIGURE_DEPENDS *.c ../wire/*.c)
foreach(name buffer clock error file memory strlist text units)
  list(APPEND sources ../base/${name}.c)
endforeach()

ctrun_program(ctrun-guest)
target_sources(ctrun-guest PRIVATE ${sources})
target_link_options(ctrun-guest PRIVATE -static $<$<CONFIG:Release>:-s>)
set_target_properties(ctrun-guest PROPERTIES CTRUN_STATIC ON)
