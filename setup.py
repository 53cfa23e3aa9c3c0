"""For pip, which installs everything but the generated messages. colcon uses CMakeLists.txt."""

from runpy import run_path

from setuptools import find_packages, setup

# An old setuptools ignores pyproject.toml, and with it `requires-python`.
run_path("tools/check_python.py")

setup(
    packages=[*find_packages(include=["psm_ros", "psm_ros.*"]), "psm_ros.definitions"],
    package_dir={"psm_ros": "psm_ros", "psm_ros.definitions": "msg"},
    package_data={
        "psm_ros": ["py.typed"],
        "psm_ros.definitions": ["*.msg"],
        "psm_ros.evaluation": ["*.html"],
        "psm_ros.nodes.ros": ["*.xml"],
        "psm_ros.sim": ["*.xml"],
    },
    # colcon has build/ to itself.
    options={"build": {"build_base": "build/pip"}},
)
