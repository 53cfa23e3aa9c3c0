# For working in a checkout. In your own ROS workspace, use colcon as docs/install.md says.
SHELL := bash
PYTHON ?= python3  # for `make gpu`
CONDA ?= micromamba
RUN := source install/setup.bash &&
PACKAGE := CMakeLists.txt package.xml tools/build.sh \
	$(wildcard action/* msg/* srv/* scripts/* launch/*.py config/* gazebo/*)

.PHONY: setup demo control-demo test test-slow test-jazzy test-gazebo lint benchmark gpu clean

setup: install/.built

.venv/.installed: .python-version pyproject.toml setup.py tools/ros-wheels.txt tools/make_venv.sh
	tools/make_venv.sh
	touch $@

install/.built: .venv/.installed $(PACKAGE)
	tools/build.sh
	touch $@

demo: setup
	$(RUN) tools/demo.sh demo

control-demo: setup
	$(RUN) ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=87 scripts/control_demo

test: setup
	$(RUN) python -m pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

test-slow: setup
	$(RUN) python -m pytest -n 2 --dist loadfile -m slow $(ARGS)

test-jazzy:
	tools/test_jazzy.sh $(ARGS)

.gazebo/.installed:
	$(CONDA) create --yes --prefix $(abspath .gazebo) --override-channels --channel conda-forge \
		gz-sim gz-transport-python gz-msgs-python
	touch $@

test-gazebo: setup $(if $(PSM_GAZEBO),,.gazebo/.installed)
	$(RUN) PSM_GAZEBO=$(or $(PSM_GAZEBO),$(abspath .gazebo)) python -m pytest -rP test/gazebo $(ARGS)

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: setup
	$(RUN) python benchmarks/speed.py $(ARGS)

# In the active Python, which needs psm_ros's libraries and pytest, but no ROS.
gpu:
	PYTHONPATH=. $(PYTHON) -m pytest --confcutdir test/devices test/devices $(ARGS)
	PYTHONPATH=. $(PYTHON) benchmarks/gpu.py

clean:
	rm -rf .venv .jazzy .gazebo build install log demo *.egg-info
