ctrun_library(image_command docker_backend profile)
ctrun_program(ctrun-image image_command)

file(GLOB_RECURSE definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/images/*/*)
ctrun_embed(image_command image_definitions ${PROJECT_SOURCE_DIR}/images ${definitions})
