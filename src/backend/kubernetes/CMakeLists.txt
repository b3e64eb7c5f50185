# A pod gets its guest from an image, which may have been built from other sources than the broker.
# POD_EDITION stands for those sources, whatever the compiler and the architecture.
file(GLOB guest_sources CONFIGURE_DEPENDS ../../guest/*.[ch] ../../wire/*.[ch] pod/*.[ch]
     ../../base/resources.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guest_sources})
foreach(source IN LISTS guest_sources)
  file(SHA256 ${source} digest)
  string(SHA256 edition "${edition}${digest}")
endforeach()
add_compile_definitions(POD_EDITION="${edition}")

ctrun_library(kubernetes_backend backend base)
ctrun_embed(kubernetes_backend kubernetes_files ${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/pod.json)
add_subdirectory(pod)
