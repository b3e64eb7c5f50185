# How ctrun's libraries and programs are declared.

include_directories(${PROJECT_SOURCE_DIR}/src)
add_compile_definitions(_GNU_SOURCE CTRUN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fstack-protector-strong -ffunction-sections -fdata-sections
                    $<$<BOOL:${CTRUN_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)
set(CMAKE_C_FLAGS_RELEASE "-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")

# A static program cannot hold the sanitizers' run-time libraries, so it traps on undefined
# behaviour instead.
if(CTRUN_SANITIZE)
  set(static "$<BOOL:$<TARGET_PROPERTY:CTRUN_STATIC>>")
  add_compile_options(-g -O1 -U_FORTIFY_SOURCE -fno-omit-frame-pointer -fsanitize=undefined
    "$<IF:${static},-fsanitize-undefined-trap-on-error,-fsanitize=address;-fno-sanitize-recover=all>")
  add_link_options("$<$<NOT:${static}>:-fsanitize=address;-fsanitize=undefined>")
endif()

# ctrun_dependency(NAME MODULE): pkg-config's MODULE as the target PkgConfig::NAME.
macro(ctrun_dependency name module)
  if(NOT TARGET PkgConfig::${name})
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${module})
  endif()
endmacro()

# ctrun_library(NAME [LINKS...]): this folder's sources, less main.c.
function(ctrun_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# ctrun_program(NAME [LINKS...]): this folder's main.c. The build tree has the layout of an
# installation: `ctrun` in bin, and the programs that it starts in libexec/ctrun.
function(ctrun_program name)
  set(folder libexec/ctrun)
  if(name STREQUAL "ctrun")
    set(folder bin)
  endif()
  add_executable(${name} main.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${name} DESTINATION ${folder})
  set_property(GLOBAL APPEND PROPERTY CTRUN_PROGRAMS ${name})
endfunction()

# ctrun_static_program(NAME [SOURCE...]): a program that runs in any image, from this folder's
# sources. It compiles its own copy of the little that it uses of base, since that library links
# cJSON and, in some builds, the sanitizers. Sets `sources` to all that it compiles.
function(ctrun_static_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.c ${ARGN})
  foreach(part buffer clock error file memory random sockets spelling strlist text units)
    list(APPEND sources ${PROJECT_SOURCE_DIR}/src/base/${part}.c)
  endforeach()
  ctrun_program(${name})
  target_sources(${name} PRIVATE ${sources})
  target_link_options(${name} PRIVATE -static $<$<CONFIG:Release>:-s>)
  set_target_properties(${name} PROPERTIES CTRUN_STATIC ON)
  set(sources ${sources} PARENT_SCOPE)
endfunction()

# ctrun_embed(TARGET SYMBOL BASE FILE...): defines `const embedded_file SYMBOL[]` (base/embed.h),
# in which each file is named by its path relative to BASE.
function(ctrun_embed target symbol base)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(OUTPUT ${source} DEPENDS ${script} ${ARGN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DBASE=${base} "-DFILES=${ARGN}" -DOUTPUT=${source}
            -P ${script})
  target_sources(${target} PRIVATE ${source})
endfunction()
