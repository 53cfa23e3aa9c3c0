"""Learning a task through the fitted model."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support.cli import psm

import psm_ros
from psm_ros import InputError
from psm_ros.control.model_based.loop import ModelTraining
from psm_ros.sim.tasks import make_task

pytestmark = pytest.mark.slow

SPEC = """
observations: {topic: /encoder, type: sensor_msgs/msg/JointState, fields: [position.c, position.s]}
actions: {topic: /motor, type: sensor_msgs/msg/JointState, fields: [effort.axle]}
"""


def test_the_command_swings_a_pendulum_up_after_a_thousand_steps(tmp_path):
    (spec := tmp_path / "robot.yaml").write_text(SPEC)
    words = "pendulum", "--optimiser", "model", "--steps", 1000, "--spec", spec
    found = json.loads(
        psm("train-policy", *words, "-o", path := tmp_path / "p.psm", "--json").stdout
    )
    assert found["steps"] == 1000 and found["return"] > -400
    assert psm_ros.load_policy(path).action_names == ["/motor/effort.axle"]
    assert "/encoder/position.c" in psm("info", path).stdout
    code = (
        f"p = psm_ros.load_policy('{path}').filter(); [p.update(None, [0.99, 0.14]) for _ in 'abc']"
    )
    check = "assert p.act()[0] < 0 and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"import sys, psm_ros; {code}; {check}"], check=True)


class Counted:
    """A task that shows nothing but its steps."""

    def __init__(self, name):
        task = make_task(name)
        self.action_space, self.reset, self._step = task.action_space, task.reset, task.step
        self.steps = 0

    def step(self, action):
        self.steps += 1
        return self._step(action)


def test_it_takes_just_its_steps_across_an_interruption_and_learns_not_to_fall():
    task = Counted("cartpole")
    first, second = ModelTraining(task, 0), ModelTraining(task, 0)
    next(_ for _ in first.run(1500) if first.steps > 300)
    second.restore(first.arrays())
    list(second.run(1500))
    assert task.steps == second.steps == 1500
    returns = np.array(second.curve)[:, 2]
    assert returns[:5].max() < 30 and np.nanmax(returns) == 200


def test_what_cannot_work_is_refused(tmp_path):
    with pytest.raises(InputError, match="100 steps are too few"):
        list(ModelTraining(make_task("pendulum"), 0).run(100))
    (spec := tmp_path / "robot.yaml").write_text(SPEC)
    for words, cause in (
        (
            ("Pendulum-v1", "--spec", spec),
            "the spec has 2 readings and 1 commands, and the policy 3",
        ),
        (("cartpole", "--optimiser", "model", "--recent", 0), "takes none of its options"),
    ):
        assert cause in psm("train-policy", *words, "-o", tmp_path / "p.psm", status=2).stderr
