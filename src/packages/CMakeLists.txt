ctrun_library(packages base)
ctrun_embed(packages installer_scripts ${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/install.py ${CMAKE_CURRENT_SOURCE_DIR}/install.sh)
