# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.18)
project(udp-blocks C CXX)
include(../common/application.cmake)

add_application(udp-blocks client.c main.c server.c sockets.c steering.c xdp.c)
