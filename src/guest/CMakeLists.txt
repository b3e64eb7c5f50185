ctrun_static_program(ctrun-guest ../wire/*.c)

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
