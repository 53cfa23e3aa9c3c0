#!/usr/bin/env bash
# Installs the built wheel as on Ubuntu 24.04 with ROS 2 Jazzy, in .jazzy, and runs a few tests.
set -eo pipefail
cd "$(dirname "$0")/.."
root=$PWD
unset PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH

if [[ ! -e .jazzy/venv/.ros-wheels ]]; then
  python=$(tools/find_python.sh 3.12)
  "$python" -m venv --clear .jazzy/venv
  touch .jazzy/COLCON_IGNORE
  # What that system brings.
  .jazzy/venv/bin/python -m pip install --quiet --requirement tools/ros-wheels.txt \
    pip==24.0 setuptools==68.1.2 packaging==24.0 numpy==1.26.4
  tools/mend_ros_wheels.sh .jazzy/venv
fi
source .jazzy/venv/bin/activate
cd .jazzy # so that the checkout's own psm_ros is not imported
rm -rf bag robot.psm wheel build install "$root/build/pip"

pip wheel --quiet --no-deps --wheel-dir wheel "$root"
pip uninstall --quiet --yes psm_ros
pip install --quiet "$(echo wheel/*.whl)[sim]" "numpy<2" "setuptools<80"
pip install --quiet hypothesis pytest mcap-ros2-support
psm record-demo bag --seconds 20
psm fit bag -o robot.psm
pytest "$root"/test/models/test_stored.py "$@"

export AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV
colcon --log-level error build --base-paths "$root" --cmake-args -Wno-dev
source install/setup.bash
python -c 'import psm_ros.msg; psm_ros.load'
pytest "$root"/test/nodes/{test_filter,test_driving_rover}.py -k "played_bag or test_goals" "$@"
