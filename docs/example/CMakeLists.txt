cmake_minimum_required(VERSION 3.25)
project(VoluteExample LANGUAGES CXX)

find_package(Volute 0.1 REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE Volute::volute)
