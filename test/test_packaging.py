import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.ros import ROOT

import psm_ros

pytestmark = pytest.mark.slow


def test_a_wheel_replays_a_bag_without_ros(rover_model, rover_bag, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    junk = shutil.ignore_patterns(
        ".*", "build", "install", "log", "demo", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, source, ignore=junk)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert (site / "psm_ros" / "py.typed").exists()
    code = (
        "import sys; sys.modules['rclpy'] = None; import psm_ros.cli.main as cli;"
        f"assert cli.__file__.startswith({str(site)!r}); cli.main()"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    for words in (
        ["replay", rover_model, rover_bag, "-o", "out"],
        ["record-demo", "arm", "--seconds", "1"],
    ):
        subprocess.run(
            [sys.executable, "-c", code, *words], check=True, cwd=tmp_path, env=environment
        )
    assert (tmp_path / "out" / "metadata.yaml").exists()


def test_the_versions_agree():
    assert (
        re.search("<version>(.*)</version>", (ROOT / "package.xml").read_text())[1]
        == psm_ros.__version__
    )
