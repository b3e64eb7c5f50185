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

# A second guest, for a remote engine on arm64. CMake has one C compiler to a build, hence the
# plain command.
option(CTRUN_ARM64_GUEST "Also build the guest for arm64; needs aarch64-linux-gnu-gcc" OFF)
if(CTRUN_ARM64_GUEST)
  find_program(ARM64_COMPILER aarch64-linux-gnu-gcc REQUIRED)
  file(GLOB headers CONFIGURE_DEPENDS *.h ../wire/*.h ../base/*.h)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  list(TRANSFORM definitions PREPEND -D)
  set(guest ${PROJECT_BINARY_DIR}/libexec/ctrun/ctrun-guest-arm64)
  add_custom_command(OUTPUT ${guest} DEPENDS ${sources} ${headers} VERBATIM
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${ARM64_COMPILER} -std=gnu17 -O2 -Wall -Wextra -D_FORTIFY_SOURCE=2 ${definitions}
            -fstack-protector-strong -I.. -static -s ${sources} -o ${guest})
  add_custom_target(ctrun-guest-arm64 ALL DEPENDS ${guest})
  install(PROGRAMS ${guest} DESTINATION libexec/ctrun)
endif()
