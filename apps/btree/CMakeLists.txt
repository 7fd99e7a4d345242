# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.18)
project(btree C CXX)
include(../common/application.cmake)

option(PORTABLE "Compute checksums without the CPU's CRC instruction" OFF)

add_application(btree
	check.cpp checksum.cpp file.cpp get.cpp load.cpp main.cpp pager.cpp pool.cpp report.cpp
	stress.cpp tree.cpp worker.cpp ycsb.cpp)
add_step(btree step.c)
target_compile_definitions(btree PRIVATE $<$<BOOL:${PORTABLE}>:BTREE_PORTABLE>)
