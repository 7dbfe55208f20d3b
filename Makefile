# Each target sets up what it needs, in .venv. The Python in .python-version gets the versions in constraints.txt.
TESTED := python$(shell cat .python-version)
PYTHON ?= $(if $(shell command -v $(TESTED)),$(TESTED),python3)
BIN := .venv/bin
INSTALL = $(BIN)/pip install --quiet $$([ ! -e $(BIN)/$(TESTED) ] || echo --constraint constraints.txt)
ROS := $(CURDIR)/.venv-ros
SHELL := bash
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

.PHONY: demo test test-tools test-python test-ros robot ros gazebo lint benchmarks

demo: .venv/.has-bodqn
	$(BIN)/bodqn tune --out runs/demo

# The ROS tests mostly wait, so the others run beside them, but not beside those that time the robot's stops.
test:
	$(MAKE) --jobs 3 test-tools
	$(MAKE) --jobs 3 --output-sync test-python test-ros $(ALSO) NICE="nice -n 19" ROS_TESTS="--ignore tests/ros/test_safety.py"
	$(MAKE) test-ros ROS_TESTS="-k test_safety.py"

test-tools: .venv/.has-dev $(if $(CONDA),gazebo) $(if $(AMENT_PREFIX_PATH),ros)

test-python: .venv/.has-dev
	$(NICE) $(BIN)/pytest -n 2 --dist loadgroup

test-ros:
	@if [ -n "$$AMENT_PREFIX_PATH" ]; then tests/ros/run $(ROS_TESTS); \
	else echo "Skipped the ROS tests: no ROS 2 is sourced."; [ "$$CI" != true ]; fi

# ROS's messages and apt's packages break under a NumPy of another major version than they were built with.
SAME_NUMPY = "$$($(ROS)/bin/python -c 'import numpy; print("numpy==%s.*" % numpy.__version__[0])')"

# `robot` builds only what runs on the robot. `ros` adds the simulator and the tuner, with PyTorch.
robot: PACKAGES := bodqn_msgs bodqn_nav
robot: REQUIREMENTS := ros2_ws/robot.txt
ros: PACKAGES := bodqn_msgs bodqn_nav bodqn_tuner
ros: REQUIREMENTS := ros2_ws/workstation.txt

# The environment sees the system's packages, and colcon runs inside it, so the nodes' first lines name its Python.
robot ros:
	@[ -n "$$AMENT_PREFIX_PATH" ] || { echo "Source your ROS 2 first, such as /opt/ros/jazzy/setup.bash."; exit 2; }
	[ -x $(ROS)/bin/pip ] || /usr/bin/python3 -m venv --system-site-packages $(ROS)
	$(ROS)/bin/pip install --quiet --requirement $(REQUIREMENTS) $(SAME_NUMPY)
	cd ros2_ws && PATH="$(ROS)/bin:$$PATH" python -m colcon build --base-paths $(PACKAGES:%=src/%)
	source ros2_ws/install/setup.bash && $(ROS)/bin/python -c \
		"from bodqn_nav.navigator import Navigator; Navigator.load('turtlebot3_burger')"  # compiles the kernels

# Gazebo Ionic alone. bodqn finds it there, and runs it as a child process.
gazebo: .venv-gazebo/.has-gazebo

.venv-gazebo/.has-gazebo: gazebo.txt
	@[ -n "$(CONDA)" ] || { echo "This needs micromamba, mamba or conda."; exit 2; }
	rm -rf .venv-gazebo
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv-gazebo --override-channels --channel conda-forge --file $<
	touch $@

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(NICE) $(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/hadolint docker/*.Dockerfile

benchmarks: .venv/.has-benchmarks
	$(BIN)/python benchmarks/simulator.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/seeds.py
	$(BIN)/python benchmarks/navigation.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/backends.py
	$(BIN)/python benchmarks/surface.py

.venv/.has-bodqn: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# Box2D has no wheel for Python 3.14, and its build does not ask for the SWIG that it needs.
.venv/.has-dev .venv/.has-benchmarks: .venv/.has-%: .venv/.has-bodqn
	$(INSTALL) swig setuptools
	PATH="$(CURDIR)/$(BIN):$$PATH" $(INSTALL) --no-build-isolation 'gymnasium[box2d]'
	$(INSTALL) --editable '.[$*]'
	touch $@
