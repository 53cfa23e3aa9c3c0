"""Every kind, from a bag through `psm fit` to the filter node."""

import json

import numpy as np
import pytest
from support import bags
from support.cli import psm
from support.ros import node_command

import psm_ros

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from support.rover import Rover

pytestmark = pytest.mark.slow


# A PSRNN ignores the commands, which decide most of this motion. A factored one is made from a
# random sketch of that same tensor, so until it is refined it can only lose more.
SHARE_OF_HOLD = {"kalman": 0.5, "hse-psr": 0.5, "psrnn": 0.8, "factored-psrnn": 0.9}


@pytest.mark.parametrize("kind", SHARE_OF_HOLD)
def test_a_continuous_kind_tracks_the_rover(start, probe, rover_bag, tmp_path, kind):
    options = "--kind", kind, "--quick", "--json", "--set", "samples=200"
    error = json.loads(psm("fit", rover_bag, "-o", tmp_path / "m.psm", *options).stdout)["error"]
    assert error["model"] < SHARE_OF_HOLD[kind] * error["hold"]
    start(node_command("filter_node", model=tmp_path / "m.psm"))
    (rover := Rover(probe)).drive(30)
    probe.until(lambda: len(rover.predictions) > 20)
    assert np.isfinite(rover.predictions[-1].mean).all()


def test_an_hmm_tracks_modes_and_contacts(start, probe, tmp_path):
    bag, path = bags.write(tmp_path / "bag", bags.gait()), tmp_path / "m.psm"
    error = json.loads(psm("fit", bag, "-o", path, "--kind", "hmm", "--json").stdout)["error"]
    assert error["model"] < 0.4 * error["hold"]
    spec = psm_ros.load(path).spec
    modes = {f"/mode/data.{text}" for text in ("idle", "walk", "run fast")}
    assert {*spec.observation_names} == {"/contact/data", *modes}
    assert spec.action_names == ["/mode_cmd/data"]

    start(node_command("filter_node", model=path))
    rows = [row for row in bags.gait(1, 1) * 150 if row[0] != "/imu"]
    rows[0][2].data = 2
    (robot := Rover(probe, rows=rows)).drive(150)
    probe.until(lambda: robot.predictions)
    last = robot.predictions[-1]
    probabilities = dict(zip(last.names, last.mean[-4:], strict=True))
    assert sum(probabilities[mode] for mode in modes) == pytest.approx(1, abs=1e-4)
    assert probabilities["/mode/data.run fast"] > 0.8
