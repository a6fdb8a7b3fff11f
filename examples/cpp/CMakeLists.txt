cmake_minimum_required(VERSION 3.18)
project(congeal_example LANGUAGES CXX)

set(CONGEAL_SOURCE "" CACHE PATH "A copy of the repository to build, in place of an installed library")
if(CONGEAL_SOURCE)
  add_subdirectory(${CONGEAL_SOURCE} congeal EXCLUDE_FROM_ALL)
else()
  find_package(congeal REQUIRED)
endif()

add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE congeal::congeal)
