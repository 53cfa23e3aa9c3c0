#!/usr/bin/env bash
# mend_ros_wheels.sh VENV: the ROS wheels name include folders of the machine that built them.
set -euo pipefail
sed -i -E 's|(INTERFACE_INCLUDE_DIRECTORIES) ".*"|\1 ""|' \
  "$1"/share/*/cmake/export_*_generator_pyExport.cmake
touch "$1/.ros-wheels"
