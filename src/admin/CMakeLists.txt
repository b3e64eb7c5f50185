# Each folder here is a program for commands that need more libraries than `ctrun` may load.
file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(program IN LISTS programs)
  get_filename_component(folder ${program} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
