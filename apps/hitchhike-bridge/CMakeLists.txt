# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.18)
project(hitchhike-bridge C CXX)
include(../common/application.cmake)

add_application(hitchhike-bridge launcher.c inspect.c)

# It has its own copies of the libraries, and hides them: the program may use other versions.
add_library(preloaded SHARED
    attachments.c closing.c descriptors.c events.c everything.c joining.c lane.c older_libc.c
    opening.c pace.c process.c real.c report.c sending.c settings.c signals.c sources.c stream.c
    watchdog.c)
set_target_properties(preloaded PROPERTIES OUTPUT_NAME hitchhike-bridge C_VISIBILITY_PRESET hidden)
target_include_directories(preloaded PRIVATE ../common)
target_compile_definitions(preloaded PRIVATE _GNU_SOURCE)
target_compile_options(preloaded PRIVATE -U_FORTIFY_SOURCE -ftls-model=initial-exec)
target_link_libraries(preloaded PRIVATE ${LIBRARY_hitchhike} ${LIBRARY_uring} ${LIBRARY_aio} dl rt)
target_link_options(preloaded PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,now
    LINKER:--wrap,send LINKER:--wrap,io_uring_queue_exit
    LINKER:-Bsymbolic-functions LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
if(SANITIZE)
    file(GLOB library_sources ../libhitchhike/*.c)
    target_sources(preloaded PRIVATE ${library_sources})
    target_compile_options(preloaded PRIVATE -g -fsanitize=${SANITIZE} -fno-sanitize-recover=all)
else()
    # A call passes through many small functions in several files.
    set_target_properties(preloaded PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
install(TARGETS preloaded DESTINATION lib)
