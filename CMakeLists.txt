cmake_minimum_required(VERSION 3.16)
project(sftrack)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Target.msg msg/Targets.msg msg/Track.msg srv/RemoveTarget.srv srv/SetTarget.srv
  DEPENDENCIES builtin_interfaces std_msgs)

# The generated sftrack.msg owns the name `sftrack`.
ament_python_install_package(sftrack_ros)
install(DIRECTORY config weights DESTINATION ${PYTHON_INSTALL_DIR}/sftrack_ros)
install(PROGRAMS scripts/tracker_node DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
