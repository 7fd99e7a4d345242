cmake_minimum_required(VERSION 3.18)
project(lookup C)

add_executable(lookup main.c rows.c)
# Static, so that it runs in the lab whichever distribution built it.
target_link_options(lookup PRIVATE -static)
target_link_libraries(lookup PRIVATE aio)
