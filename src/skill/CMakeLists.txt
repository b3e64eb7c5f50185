ctrun_library(skill client profile rules)
ctrun_program(ctrun-skill skill)

# The shipped skills lie at the same place in the build tree as in an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ctrun)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/skills ${PROJECT_BINARY_DIR}/share/ctrun/skills SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/skills DESTINATION share/ctrun)
