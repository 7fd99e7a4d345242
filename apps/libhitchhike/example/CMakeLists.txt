# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.18)
project(sample C)

find_package(hitchhike 1.2 REQUIRED)

add_executable(sample sample.c)
target_link_libraries(sample PRIVATE hitchhike::hitchhike)
install(TARGETS sample)
