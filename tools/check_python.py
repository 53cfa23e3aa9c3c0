"""Stops an install or a build on a Python that is too old. It must itself run on any Python 3."""

import platform
import sys

if tuple(map(int, platform.python_version_tuple()[:2])) < (3, 12):
    sys.exit(
        f"psm_ros needs Python 3.12 or newer, as in ROS 2 Jazzy, but {sys.executable} is "
        f"{platform.python_version()}. On ROS 2 Humble, stay on psm_ros 0.3.0."
    )
