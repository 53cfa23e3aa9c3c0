#!/usr/bin/env bash
# Builds the package with colcon, and makes install/setup.bash activate .venv too.
set -eo pipefail
cd "$(dirname "$0")/.."

environment="source $(printf %q "$PWD/.venv/bin/activate")"
if [[ -e .venv/.ros-wheels ]]; then
  for variable in AMENT_PREFIX_PATH CMAKE_PREFIX_PATH; do
    environment+=$'\n'"export $variable=\"\${$variable:+\$$variable:}\$VIRTUAL_ENV\""
  done
fi
eval "$environment"
python -m colcon --log-level error build --symlink-install --base-paths . \
  --cmake-args -Wno-dev "-DPython3_EXECUTABLE=$VIRTUAL_ENV/bin/python"
setup=$(<install/setup.bash)
printf '%s\n%s\n' "$environment" "$setup" >install/setup.bash

echo "Compiling the filter."
python -c 'import numpy, psm_ros
brief = psm_ros.Settings(refinement_steps=1)
psm_ros.fit(numpy.sin(numpy.arange(200.0))[:, None], settings=brief).filter().predict(
    numpy.zeros((20, 0)))'
