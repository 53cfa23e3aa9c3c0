"""For pip, which installs everything but the generated messages. colcon uses CMakeLists.txt."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["psm_ros", "psm_ros.*"]), "psm_ros.definitions"],
    package_dir={"psm_ros": "psm_ros", "psm_ros.definitions": "msg"},
    package_data={
        "psm_ros": ["py.typed"],
        "psm_ros.definitions": ["*.msg"],
        "psm_ros.evaluation": ["*.html"],
        "psm_ros.nodes": ["*.xml"],
        "psm_ros.sim": ["*.xml"],
    },
    # colcon has build/ to itself.
    options={"build": {"build_base": "build/pip"}},
)
