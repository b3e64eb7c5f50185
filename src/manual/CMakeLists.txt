# A tool of the build, which cmake/Install.cmake runs. It is not installed.
add_executable(write-manual main.c)
target_link_libraries(write-manual PRIVATE base)
