"""Model files of every released format keep working. Never write these files anew."""

from pathlib import Path

import pytest
from support import bags, images

import psm_ros
from psm_ros.workflows.evaluate import evaluate


def test_format_1(tmp_path):
    """It follows the simulated rover's turning, and estimates that of its odometry."""
    model = psm_ros.load(Path(__file__).with_name("stored") / "format-1.psm")
    scores, _ = evaluate(model, [bags.write(tmp_path / "bag", bags.rover(200, 7))])
    assert scores.error == pytest.approx({"model": 3.71e-4, "hold": 0.252, "linear": 8.37e-3}, 0.02)
    assert scores.coverage == pytest.approx(0.93, abs=0.02)
    assert scores.by_target()[0] == pytest.approx([7.04e-3], 0.02)


def test_format_2(tmp_path):
    """It follows the rover's turning and a camera, and estimates the speed from the camera."""
    model = psm_ros.load(Path(__file__).with_name("stored") / "format-2.psm")
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(200, 7)))
    scores, _ = evaluate(model, [bag])
    assert scores.by_channel("model") == pytest.approx([4.90e-4, 0.215], 0.02)
    assert scores.by_target()[0] == pytest.approx([2.25e-3], 0.02)
