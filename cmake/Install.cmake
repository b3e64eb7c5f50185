# What an installation holds besides the programs. Nothing in it names the prefix, so it can be moved.

install(FILES packaging/ctrun.service DESTINATION lib/systemd/system)
install(FILES packaging/ctrun.sysusers DESTINATION lib/sysusers.d RENAME ctrun.conf)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/ctrun)
install(DIRECTORY docs examples deploy DESTINATION share/doc/ctrun PATTERN __pycache__ EXCLUDE)

# These two are written by running the programs that were just built.
if(NOT CMAKE_CROSSCOMPILING)
  string(TIMESTAMP today "%Y-%m-%d" UTC)
  configure_file(src/manual/ctrun.1.in ctrun.1.in @ONLY)
  get_property(programs GLOBAL PROPERTY CTRUN_PROGRAMS)
  set(manual share/man/man1/ctrun.1)
  set(schema share/ctrun/profile.schema.json)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1 ${PROJECT_BINARY_DIR}/share/ctrun)

  add_custom_command(OUTPUT ${manual} VERBATIM
    DEPENDS write-manual ${programs} ${PROJECT_BINARY_DIR}/ctrun.1.in
    COMMAND write-manual $<TARGET_FILE:ctrun> ctrun.1.in ${manual})
  add_custom_command(OUTPUT ${schema} DEPENDS ctrun ctrun-profile VERBATIM
    COMMAND ctrun profile schema > ${schema})
  add_custom_target(reference ALL DEPENDS ${manual} ${schema})

  install(FILES ${PROJECT_BINARY_DIR}/${manual} DESTINATION share/man/man1)
  install(FILES ${PROJECT_BINARY_DIR}/${schema} DESTINATION share/ctrun)
endif()
