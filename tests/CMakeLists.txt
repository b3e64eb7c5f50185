ctrun_dependency(cmocka cmocka)

# unit/LIBRARY/test_NAME.c is a cmocka program that links the library LIBRARY.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(library ${folder} NAME)
  add_executable(${library}_${name} ${source})
  target_include_directories(${library}_${name} PRIVATE unit)
  target_link_libraries(${library}_${name} PRIVATE ${library} PkgConfig::cmocka)
  add_test(NAME unit/${library}/${name} COMMAND ${library}_${name})
  set_tests_properties(unit/${library}/${name} PROPERTIES LABELS unit TIMEOUT 60)
endforeach()

# e2e/test_NAME.py drives the built programs against the real engine.
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source IN LISTS e2e_tests)
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME e2e/${name} COMMAND /usr/bin/python3 -m pytest -q -p no:cacheprovider ${source})
  set_tests_properties(e2e/${name} PROPERTIES LABELS e2e TIMEOUT 600
                       ENVIRONMENT CTRUN_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# release/ holds the manual and what else is installed against the programs. The sanitizers would
# learn nothing there that e2e/ does not show them.
if(NOT CTRUN_SANITIZE)
  add_test(NAME release COMMAND /usr/bin/python3 -m pytest -q -p no:cacheprovider -p ctrun_fixtures
                                ${CMAKE_CURRENT_SOURCE_DIR}/release)
  set_tests_properties(release PROPERTIES LABELS release TIMEOUT 600
    ENVIRONMENT "CTRUN_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/e2e")
endif()

option(CTRUN_FUZZ "Build the fuzzers; scripts/test-fuzz has the compiler and flags" OFF)
if(CTRUN_FUZZ)
  add_subdirectory(fuzz)
endif()
