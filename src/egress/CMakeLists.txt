ctrun_library(egress base)
ctrun_embed(egress egress_scripts ${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/node-proxy.js)
add_subdirectory(proxy)
