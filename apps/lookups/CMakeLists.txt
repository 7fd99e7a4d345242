# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.18)
project(lookups C CXX)
include(../common/application.cmake)

add_application(lookups load.c main.c run.c)
add_step(lookups step.c)
