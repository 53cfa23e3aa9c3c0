"""The policy node and its guard as processes, exploring a robot of the test's own."""

import math
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from geometry_msgs.msg import Twist
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from support.plant import Plant
from support.policy import Policy

from psm_ros.data.messages import defaults as messages
from psm_ros.data.messages.defaults import stamp_ns


def policy_command(folder, fields, kind="", **parameters):
    action = f"{{topic: cmd, fields: [{fields}], type: '{kind}'}}"
    (folder / "spec.yaml").write_text(f"observations: joint_states\nactions: {action}")
    settings = {"spec": folder / "spec.yaml", "command_min": 0.5, "command_max": 1}
    return node_command("policy_node", **settings | parameters)


@pytest.fixture
def rover(start, probe, tmp_path):
    """Its commands run from 0.5 to 1, so that only a safe one is zero."""
    plant, guard = Plant(probe, messages.TWIST), start(node_command("guard_node"))
    node = start(policy_command(tmp_path, "linear.x"))
    return plant, Policy(probe), node, guard


def test_it_moves_nothing_until_armed_and_then_keeps_to_its_limits(start, probe, tmp_path):
    plant, previews = Plant(probe, messages.TWIST), probe.collect(Twist, "/psm_policy/preview/cmd")
    start(
        policy_command(tmp_path, "linear.x, angular.z", command_min="'0.5, -1'", max_rate="[1, 5]")
    )
    policy = Policy(probe)
    probe.until(lambda: len(previews) > 20)
    assert "no guard" in policy.call("arm").message
    start(node_command("guard_node"))
    probe.pause(1.0)
    assert not plant.commands
    policy.arm()
    policy.stays_armed_until(lambda: len(plant.commands) > 150)
    sent = np.array([[c["linear.x"], c["angular.z"], c["linear.y"]] for _, c in plant.commands])
    moving = sent[1:, 0] > 0
    assert (np.abs(np.diff(sent, axis=0, prepend=0))[1:][moving] <= [0.0205, 0.103, 0]).all()
    assert sent[0, 0] <= 0.0205
    assert 0.5 <= sent[:, 0].max() <= 1
    assert 0.2 < np.abs(sent[:, 1]).max() <= 1
    assert policy.call("disarm").success
    assert not any(plant.settles().values())


def test_each_fault_of_the_inputs_stops_the_robot_and_disarms(probe, rover):
    plant, policy, *_ = rover
    for name, value, cause in (
        ("silent", True, "no fresh messages on /joint_states"),
        ("position", [math.nan, 0.0], "/joint_states/position.a is not finite"),
        ("position", [math.inf, 0.0], "not finite"),
        ("position", [], "no fresh readings"),
        ("ahead_ns", -(10**10), "clock jumped"),
        ("ahead_ns", 10**11, "clock jumped"),
    ):
        plant.moved_by(policy)
        assert plant.last["linear.x"] > 0
        before = getattr(plant, name)
        setattr(plant, name, value)
        assert cause in policy.disarmed_because()
        if name != "ahead_ns":
            probe.pause(0.3)
            assert not policy.call("arm").success
            setattr(plant, name, before)
        assert plant.settles()["linear.x"] == 0
        assert not policy.armed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_robot_first_even_without_a_guard(start, probe, tmp_path, number):
    plant = Plant(probe, messages.TWIST)
    node = start(policy_command(tmp_path, "linear.x", require_guard="false"))
    plant.moved_by(Policy(probe))
    assert node.stop(number) == 0
    assert plant.settles()["linear.x"] == 0
    assert "Traceback" not in node.output


def test_deactivation_stops_the_robot_and_activation_does_not_arm(probe, rover):
    plant, policy, *_ = rover
    plant.moved_by(policy)
    for change in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):
        assert probe.call(
            ChangeState, "/psm_policy/change_state", transition=Transition(id=change)
        ).success
        assert plant.settles()["linear.x"] == 0
    assert not policy.armed
    plant.moved_by(policy)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_guard_stops_the_robot_of_a_killed_or_frozen_node(probe, rover, number):
    plant, policy, node, guard = rover
    plant.moved_by(policy)
    for process in (node, guard):  # a frozen holder of such a lock would delay the safe command
        assert "/dev/shm/fast" not in Path(f"/proc/{process.pid}/maps").read_text()
    os.kill(node.pid, number)
    assert plant.settles()["linear.x"] == 0
    assert "sent the safe command, as the policy node's process is" in guard.output
    if number == signal.SIGSTOP:
        count = len(plant.commands)
        os.kill(node.pid, signal.SIGCONT)
        policy.disarmed_because()
        plant.settles()
        assert not any(values["linear.x"] for _, values in plant.commands[count:])


def test_it_disarms_when_its_guard_dies(rover):
    plant, policy, _, guard = rover
    plant.moved_by(policy)
    guard.kill()
    assert "guard has stopped" in policy.disarmed_because()
    assert plant.settles()["linear.x"] == 0


@pytest.mark.parametrize(
    ("kind", "fields", "parameters", "safe"),
    [
        (messages.TWIST_STAMPED, "angular.z", {}, {"angular.z": 0}),
        (messages.JOINT_STATE, "effort.a", {"safe_effort": 2}, {"effort.a": 2}),
        (messages.JOINT_TRAJECTORY, "velocity.a", {}, {"velocity.a": 0}),
        (messages.ARRAY, "data.0, data.1", {"interface": "velocity"}, {"data.0": 0, "data.1": 0}),
    ],
)
def test_the_safe_command_follows_the_interface(
    start, probe, tmp_path, kind, fields, parameters, safe
):
    plant = Plant(probe, kind)
    start(node_command("guard_node"))
    node = start(policy_command(tmp_path, fields, max_rate=5, **parameters))
    policy = Policy(probe)
    for stop in (lambda: policy.call("disarm"), node.kill):
        plant.moved_by(policy)
        assert plant.last[next(iter(safe))] >= 0.5
        stop()
        assert safe.items() <= plant.settles().items()
    if kind == messages.JOINT_TRAJECTORY:  # the controller rejects one that ends with a velocity
        assert not any(message.points[-1].velocities[0] for message in plant.messages)
    if kind == messages.TWIST_STAMPED:
        assert all(abs(stamp_ns(m) - time.time_ns()) < 60 * 10**9 for m in plant.messages)


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        (messages.JOINT_STATE, "effort.a", "zero effort can drop an arm"),
        (messages.ARRAY, "data.0", "set 'interface'"),
        (messages.ARRAY, "data.1", "entries that the model lacks"),
        (messages.JOINT_STATE, "position.a", "set 'max_rate'"),
        (messages.TWIST, "linear.q", "cannot write 'linear.q'"),
    ],
)
def test_it_does_not_start_if_it_could_not_stop(start, probe, tmp_path, kind, fields, cause):
    plant = Plant(probe, kind)
    node = start(policy_command(tmp_path, fields, kind))
    probe.until(lambda: node.poll() is not None)
    assert (node.poll(), plant.commands) == (2, [])
    assert cause in node.output
