# SPDX-License-Identifier: MIT
# What find_package(hitchhike) reads. The prefix can be moved.
if(TARGET hitchhike::hitchhike)
    return()
endif()

function(_hitchhike_import target kind file)
    get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
    add_library(hitchhike::${target} ${kind} IMPORTED)
    set_target_properties(hitchhike::${target} PROPERTIES
        IMPORTED_LOCATION "${prefix}/lib/${file}"
        INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
        INTERFACE_LINK_LIBRARIES "${ARGN}")
    if(kind STREQUAL "SHARED")
        # CMake's own run path goes when a program is installed. That program would then find
        # no libhitchhike, and the system's liburing and libaio.
        target_link_options(hitchhike::${target} INTERFACE "LINKER:-rpath,${prefix}/lib")
    endif()
endfunction()

_hitchhike_import(hitchhike SHARED libhitchhike.so)
_hitchhike_import(liburing SHARED liburing.so)
_hitchhike_import(libaio SHARED libaio.so)

_hitchhike_import(liburing_static STATIC liburing.a)
_hitchhike_import(libaio_static STATIC libaio.a)
_hitchhike_import(hitchhike_static STATIC libhitchhike.a
    hitchhike::liburing_static hitchhike::libaio_static pthread rt)
