# SPDX-License-Identifier: MIT
# CMAKE_PREFIX_PATH names the prefix that apps/Makefile installed.
cmake_minimum_required(VERSION 3.18)
project(btree LANGUAGES C CXX)

set(SANITIZE "" CACHE STRING "What to pass to -fsanitize=. The program is then not static")
option(WERROR "Make warnings errors" OFF)
option(PORTABLE "Compute checksums without the CPU's CRC instruction" OFF)

add_executable(btree
	check.cpp checksum.cpp error.cpp file.cpp load.cpp main.cpp options.cpp pager.cpp
	pool.cpp report.cpp stress.cpp tree.cpp worker.cpp ycsb.cpp ../common/new_file.c)
target_include_directories(btree PRIVATE ../common)
target_compile_features(btree PRIVATE cxx_std_20)
target_compile_options(btree PRIVATE -Wall -Wextra $<$<BOOL:${WERROR}>:-Werror>)
target_compile_definitions(btree PRIVATE $<$<BOOL:${PORTABLE}>:BTREE_PORTABLE>)

find_path(HITCHHIKE_INCLUDE hitchhike.h REQUIRED)
target_include_directories(btree SYSTEM PRIVATE ${HITCHHIKE_INCLUDE})
foreach(name hitchhike-window hitchhike uring aio)
	find_library(LIBRARY_${name} lib${name}.a REQUIRED)
	target_link_libraries(btree PRIVATE ${LIBRARY_${name}})
endforeach()
find_package(Threads REQUIRED)
target_link_libraries(btree PRIVATE Threads::Threads)

if(SANITIZE)
	target_compile_options(btree PRIVATE -fsanitize=${SANITIZE} -fno-sanitize-recover=all -g)
	# The lab VM has no sanitizer libraries.
	target_link_options(btree PRIVATE -fsanitize=${SANITIZE}
		-static-libasan -static-libtsan -static-libubsan)
else()
	target_link_options(btree PRIVATE -static)
endif()

install(TARGETS btree)
