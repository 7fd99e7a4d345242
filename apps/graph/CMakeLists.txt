cmake_minimum_required(VERSION 3.18)
project(graph C CXX)

set(SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
option(WERROR "Make warnings errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_executable(graph
    algorithms.cpp edge_list.cpp engine.cpp file.cpp galois.cpp generators.cpp graph.cpp heading.cpp
    index.cpp layout.cpp lines.cpp lookalikes.cpp main.cpp options.cpp output.cpp preamble.cpp
    reader.cpp rows.cpp run.cpp seal.cpp team.cpp vertices.cpp writer.cpp ../common/new_file.c)
target_include_directories(graph PRIVATE ../common)
target_compile_options(graph PRIVATE -Wall -Wextra $<$<BOOL:${WERROR}>:-Werror>)

find_path(HITCHHIKE_INCLUDE hitchhike.h REQUIRED)
target_include_directories(graph SYSTEM PRIVATE ${HITCHHIKE_INCLUDE})
foreach(name hitchhike-window hitchhike uring aio z)
    find_library(LIBRARY_${name} lib${name}.a REQUIRED)
    target_link_libraries(graph PRIVATE ${LIBRARY_${name}})
endforeach()
target_link_options(graph PRIVATE -pthread)

if(SANITIZE)
    target_compile_options(graph PRIVATE -g -fsanitize=${SANITIZE} -fno-sanitize-recover=all)
    target_compile_definitions(graph PRIVATE _GLIBCXX_ASSERTIONS)
    # The lab VM has no sanitizer libraries.
    target_link_options(graph PRIVATE -fsanitize=${SANITIZE}
        -static-libasan -static-libubsan -static-libtsan)
else()
    target_link_options(graph PRIVATE -static)
endif()

install(TARGETS graph)
