cmake_minimum_required(VERSION 3.18)
project(congeal_example LANGUAGES CXX)

find_package(congeal REQUIRED)

add_executable(drift drift.cpp)
target_link_libraries(drift PRIVATE congeal::congeal)
