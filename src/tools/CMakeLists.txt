ctrun_library(tools job skill)
ctrun_embed(tools tool_schemas ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/schemas.json)
