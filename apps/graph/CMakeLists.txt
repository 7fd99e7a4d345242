cmake_minimum_required(VERSION 3.18)
project(graph C CXX)
include(../common/application.cmake)

set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_application(graph
    algorithms.cpp edge_list.cpp engine.cpp file.cpp galois.cpp generators.cpp graph.cpp heading.cpp
    index.cpp layout.cpp lines.cpp lookalikes.cpp main.cpp options.cpp output.cpp preamble.cpp
    reader.cpp rows.cpp run.cpp seal.cpp vertices.cpp writer.cpp
    LIBRARIES z)
