cmake_minimum_required(VERSION 3.16)
project(event_camera_msgs)
include(../messages.cmake)
