import json
import signal
import subprocess
from functools import partial

import numpy as np
import pytest
from support import bags
from support.cli import COMMAND, psm

import psm_ros
from psm_ros.core.spec_file import read_spec


def test_inspect_then_fit_with_the_written_spec(rover_bag, rover_model, tmp_path):
    spec = tmp_path / "robot.yaml"
    shown = psm("inspect", rover_bag, "--write-spec", spec).stdout
    assert next(line for line in shown.splitlines() if "Imu" in line).split()[2:] == [
        "700",
        "20.0",
        "0",
        "+0.800",
    ]
    assert read_spec(spec).actions[0].timeout_s == 0.5
    printed = psm("fit", rover_bag, "--spec", spec, "-o", tmp_path / "m.psm", "--quick").stdout
    for text in ("/cmd_vel", "Period: 0.05 s", "Held-out RMS error", "Hold last value", "Linear"):
        assert text in printed
    assert (tmp_path / "m.psm").read_bytes() == rover_model.read_bytes()


def test_inspect_shows_gaps(tmp_path):
    rows = bags.rover(200)
    shown = psm("inspect", bags.write(tmp_path / "bag", rows[:200] + rows[400:])).stdout
    assert "1, to 2.55 s" in shown


def test_a_model_works_far_from_where_it_was_recorded(rover_model, tmp_path):
    near, far = (
        json.loads(psm("eval", rover_model, bags.write(tmp_path / name, rows), "--json").stdout)[
            "error"
        ]
        for name, rows in [("near", bags.rover(300, 5)), ("far", bags.rover(300, 5, away=12345.0))]
    )
    assert far == pytest.approx(near, rel=1e-3)
    assert near["model"] < near["linear"] < near["hold"]


def test_replay_writes_a_bag_that_another_reader_opens(rover_bag, rover_model, tmp_path):
    psm("replay", rover_model, rover_bag, "-o", tmp_path / "out")
    beliefs = bags.read(tmp_path / "out", "/psm_filter/belief")
    assert [belief.step for belief in beliefs] == list(range(1, 701))
    prediction = bags.read(tmp_path / "out", "/psm_filter/prediction")[100]
    assert prediction.names == psm_ros.load(rover_model).spec.observation_names
    assert prediction.units[-2:] == ["m/s", "rad/s"]
    wheels = bags.read(rover_bag, "/joint_states")[101].position
    np.testing.assert_allclose(np.reshape(prediction.mean, (10, 6))[0, 2:4], wheels, atol=0.05)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_fit_leaves_the_model_file(rover_bag, rover_model, tmp_path, number):
    output = tmp_path / "m.psm"
    output.write_bytes(rover_model.read_bytes())
    command = [*COMMAND, "fit", rover_bag, "-o", output]
    # A shell's background jobs, and so perhaps these tests, ignore SIGINT.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as fit:
        next(line for line in fit.stderr if "Refining" in line)
        fit.send_signal(number)
        assert "Traceback" not in fit.stderr.read()
    assert fit.returncode != 0
    assert output.read_bytes() == rover_model.read_bytes()
    assert list(tmp_path.iterdir()) == [output]
