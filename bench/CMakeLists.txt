add_executable(bench-admission admission.c)
target_link_libraries(bench-admission PRIVATE policy profile audit)
