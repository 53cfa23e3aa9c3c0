#!/usr/bin/env bash
# Makes .venv with psm_ros and its development tools, on the sourced ROS or else on ROS wheels.
set -euo pipefail
cd "$(dirname "$0")/.."

install() { .venv/bin/python -m pip install --quiet --constraint tools/constraints.txt "$@"; }

echo "Installing into .venv; the first time takes a few minutes."
if [[ -n "${ROS_DISTRO:-}" && ! -e .venv/.ros-wheels ]]; then
  "${PYTHON:-python3}" -m venv --system-site-packages .venv
  # The generated messages are compiled against the system's NumPy, so keep its major version.
  major=$(.venv/bin/python -c 'import numpy; print(numpy.__version__.split(".")[0])')
  install --editable '.[dev]' "numpy==$major.*" colcon-common-extensions
else
  "${PYTHON:-python3}" -m venv .venv
  install --editable '.[dev]' --requirement tools/ros-wheels.txt
  # The wheels name include folders of the machine that built them.
  sed -i -E 's|(INTERFACE_INCLUDE_DIRECTORIES) ".*"|\1 ""|' \
    .venv/share/*/cmake/export_*_generator_pyExport.cmake
  touch .venv/.ros-wheels
fi
