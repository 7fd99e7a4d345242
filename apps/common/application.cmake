# SPDX-License-Identifier: MIT
# What the applications' builds share. CMAKE_PREFIX_PATH names the prefix that apps/Makefile installed.
set(SANITIZE "" CACHE STRING "What to pass to -fsanitize=. The program is then not static")
option(WERROR "Make warnings errors" OFF)

find_path(HITCHHIKE_INCLUDE hitchhike.h REQUIRED)
include_directories(SYSTEM ${HITCHHIKE_INCLUDE})
# A row of a table of options leaves most of its fields out.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${WERROR}>:-Werror>)
add_link_options(-pthread)

# add_application(NAME SOURCE... [LIBRARIES NAME...]) builds and installs a static program.
function(add_application name)
    cmake_parse_arguments(PARSE_ARGV 1 GIVEN "" "" LIBRARIES)
    set(common ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    file(GLOB common_sources ${common}/*.c ${common}/*.cpp)
    add_executable(${name} ${GIVEN_UNPARSED_ARGUMENTS} ${common_sources})
    target_include_directories(${name} PRIVATE ${common})
    target_compile_features(${name} PRIVATE cxx_std_20)
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    foreach(library ${GIVEN_LIBRARIES} hitchhike uring aio)
        find_library(LIBRARY_${library} lib${library}.a REQUIRED)
        target_link_libraries(${name} PRIVATE ${LIBRARY_${library}})
    endforeach()
    if(SANITIZE)
        target_compile_options(${name} PRIVATE -g -fsanitize=${SANITIZE} -fno-sanitize-recover=all)
        target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
        # The lab VM has no sanitizer libraries.
        target_link_options(${name} PRIVATE -fsanitize=${SANITIZE}
            -static-libasan -static-libubsan -static-libtsan)
    else()
        target_link_options(${name} PRIVATE -static)
    endif()
    install(TARGETS ${name})
endfunction()

# add_step(NAME SOURCE) adds a step to an application: natively, and as the eBPF object STEP_OBJECT.
function(add_step name source)
    find_program(CLANG clang REQUIRED)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} IMPLICIT_DEPENDS C ${source} VERBATIM
        COMMAND ${CLANG} -O2 -Wall -Wextra -target bpf -mcpu=v3 -ffreestanding -I ${HITCHHIKE_INCLUDE}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object})
    target_sources(${name} PRIVATE ${source})
    target_compile_definitions(${name} PRIVATE STEP_OBJECT="${object}")
    get_target_property(sources ${name} SOURCES)
    set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS ${object})
endfunction()
