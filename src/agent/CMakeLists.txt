ctrun_dependency(curl libcurl)
ctrun_library(agent job profile egress PkgConfig::curl)
file(GLOB prompts CONFIGURE_DEPENDS prompts/*.txt)
ctrun_embed(agent agent_prompts ${CMAKE_CURRENT_SOURCE_DIR}/prompts ${prompts})
