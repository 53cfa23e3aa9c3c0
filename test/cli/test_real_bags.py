import json

import pytest
from support.cli import psm

pytestmark = pytest.mark.slow


def test_turtlebot_beats_both_baselines(data, tmp_path):
    done = psm("fit", data / "turtlebot3", "-o", tmp_path / "m.psm", "--json")
    error = json.loads(done.stdout)["error"]
    assert error["model"] < error["hold"]
    assert error["model"] <= error["linear"]


@pytest.mark.parametrize(
    "bag", ["gazebo-rover", "clearpath-ros1/husky.bag", "clearpath-ros1/jackal.bag"]
)
def test_bags_without_commands_fit(data, tmp_path, bag):
    error = json.loads(
        psm("fit", data / bag, "-o", tmp_path / "m.psm", "--quick", "--json").stdout
    )["error"]
    # The rover's gripper moves twice as fast in the held-out part as it ever does in training.
    assert error["model"] < (1.1 if bag == "gazebo-rover" else 1.05) * error["linear"]
