cmake_minimum_required(VERSION 3.19)
project(ctrun VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Run untrusted code in ephemeral, locked-down containers")

option(CTRUN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CTRUN_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(CTest)
include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Every folder under src that has a CMakeLists.txt is a part of the product.
file(GLOB parts CONFIGURE_DEPENDS src/*/CMakeLists.txt src/backend/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
