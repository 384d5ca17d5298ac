cmake_minimum_required(VERSION 3.16)
project(dvs_msgs)
include(../messages.cmake)
