"""What `import psm_ros` offers."""

import subprocess
import sys

import psm_ros


def test_dir_lists_the_public_names_and_each_one_loads():
    names = [name for name in dir(psm_ros) if not name.startswith("_")]
    assert {"fit", "load", "load_policy", "Model", "Planner", "Settings"} <= set(names)
    assert [getattr(psm_ros, name).__name__ for name in names] == sorted(psm_ros.__all__)


def test_listing_them_imports_nothing_slow():
    code = "import sys, psm_ros; dir(psm_ros); print({'numba', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
