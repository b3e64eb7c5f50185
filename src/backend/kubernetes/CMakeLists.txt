ctrun_library(kubernetes_backend backend base)
ctrun_embed(kubernetes_backend kubernetes_files ${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/pod.json)
add_subdirectory(pod)
