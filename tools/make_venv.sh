#!/usr/bin/env bash
# Makes .venv with psm_ros and its development tools, on the sourced ROS or else on ROS wheels.
set -euo pipefail
cd "$(dirname "$0")/.."

# The Python that the sourced ROS was built for, which the folder of its rclpy names.
ros_python() {
  local prefix folder
  for prefix in ${AMENT_PREFIX_PATH//:/ }; do
    for folder in "$prefix"/{,local/}lib/python3.*/*-packages/rclpy; do
      [[ -d $folder && $folder =~ /lib/(python3\.[0-9]+)/ ]] || continue
      PATH=$prefix/bin:/usr/bin:$PATH command -v "${BASH_REMATCH[1]}" && return
    done
  done
  echo "error: ROS $ROS_DISTRO is sourced, but its rclpy or that one's Python is missing" >&2
  return 1
}

# make_venv PYTHON [OPTION]: what was made for another Python or another ROS cannot be kept.
make_venv() {
  local base="$(realpath "$1") ${ROS_DISTRO:-wheels}"
  [[ -e .venv/.base && $(<.venv/.base) == "$base" ]] && return
  rm -rf build install
  "$1" -m venv --clear "${@:2}" .venv
  echo "$base" >.venv/.base
}

install() { .venv/bin/python -m pip install --quiet --upgrade --editable '.[dev]' "$@"; }

echo "Installing into .venv; the first time takes a few minutes."
if [[ -n "${ROS_DISTRO:-}" ]]; then
  python=$(ros_python)
  "$python" tools/check_python.py
  make_venv "$python" --system-site-packages
  # The generated messages are compiled against the system's NumPy, so keep its major version.
  major=$(.venv/bin/python -c 'import numpy; print(numpy.__version__.split(".")[0])')
  install "numpy==$major.*" colcon-common-extensions
else
  python=$(tools/find_python.sh "$(<.python-version)")
  make_venv "$python"
  install --requirement tools/ros-wheels.txt
  tools/mend_ros_wheels.sh .venv
fi
