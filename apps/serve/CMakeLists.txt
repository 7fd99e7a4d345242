# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.18)
project(serve C CXX)
include(../common/application.cmake)

add_application(serve client.c files.c main.c run.c server.c)
