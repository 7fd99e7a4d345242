cmake_minimum_required(VERSION 3.18)
project(hitchhike-rocksdb C CXX)
include(../common/application.cmake)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

find_path(ROCKSDB_INCLUDE rocksdb/db.h REQUIRED)
include_directories(SYSTEM ${ROCKSDB_INCLUDE})

file(STRINGS ${ROCKSDB_INCLUDE}/rocksdb/version.h version REGEX "^#define ROCKSDB_(MAJOR|MINOR) ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
if(version VERSION_LESS 7 OR version VERSION_GREATER_EQUAL 12)
    message(FATAL_ERROR "error: this is RocksDB ${version}, and the plugin needs 7 to 11")
endif()

# The plugin, to link with or to preload

add_library(plugin OBJECT plugin.cpp)
set_target_properties(plugin PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(plugin-static STATIC $<TARGET_OBJECTS:plugin>)
add_library(plugin-shared SHARED $<TARGET_OBJECTS:plugin>)
find_library(SHARED_HITCHHIKE libhitchhike.so REQUIRED)
find_library(SHARED_ROCKSDB librocksdb.so REQUIRED)
target_link_libraries(plugin-shared PRIVATE ${SHARED_HITCHHIKE} ${SHARED_ROCKSDB})
set_target_properties(plugin-static plugin-shared PROPERTIES OUTPUT_NAME hitchhike-rocksdb)
set_target_properties(plugin-shared PROPERTIES SOVERSION 1 INSTALL_RPATH $ORIGIN)

# The benchmark driver

add_application(rocksdb database.cpp lookups.cpp main.cpp $<TARGET_OBJECTS:plugin>
    LIBRARIES rocksdb snappy z bz2 lz4 zstd)

install(TARGETS plugin-static plugin-shared DESTINATION lib)
install(FILES hitchhike_rocksdb.h DESTINATION include)
install(FILES hitchhike-rocksdb.pc DESTINATION lib/pkgconfig)
