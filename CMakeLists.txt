cmake_minimum_required(VERSION 3.18...3.30)
project(congeal VERSION 0.1.0 LANGUAGES CXX)

option(CONGEAL_PYTHON "Build the Python extension" OFF)
option(CONGEAL_OPENMP "Use threads, if the compiler has OpenMP" ON)
option(CONGEAL_TESTS "Build the tests of the C++ internals" OFF)
option(CONGEAL_WERROR "Treat warnings in this project's own code as errors" OFF)

if(SKBUILD)
  set(CONGEAL_PYTHON ON)
endif()
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(CONGEAL_TESTS)
  enable_testing()
endif()
add_subdirectory(cpp)
