cmake_minimum_required(VERSION 3.18)
project(congeal_example LANGUAGES CXX)

find_package(congeal REQUIRED)

foreach(name drift scans)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE congeal::congeal)
endforeach()
