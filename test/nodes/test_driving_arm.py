"""The planner and its guard as processes, driving a sagging arm through strict controllers."""

import os
import signal

import numpy as np
import pytest
from support import robots
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray
from psm_ros.msg import Prediction
from std_msgs.msg import Float64MultiArray
from support.controllers import ControlledArm
from support.policy import Policy

from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, JOINT_TRAJECTORY

SHOULDER = "/joint_states/position.shoulder"


@pytest.mark.parametrize("kind", [ARRAY, JOINT_TRAJECTORY])
def test_from_cold_to_a_goal_five_stops_a_jog_and_a_kill(start, probe, tmp_path, kind):
    model = robots.fitted(tmp_path, robots.arm_rows(kind))
    arm = ControlledArm(probe, kind, (-0.4, 0.3, 0.6))  # the gripper was recorded at 0.3
    start(node_command("guard_node"))
    start(node_command("policy_node", model=model))
    policy, cold = Policy(probe), arm.position
    policy.arm()
    policy.stays_armed_for(1.0)
    np.testing.assert_allclose(arm.position, cold, atol=1e-6)

    policy.goal({SHOULDER: 0.5})
    policy.stays_armed_for(4.0)
    held = arm.position
    assert held[0] == pytest.approx(0.5, abs=0.01)
    assert np.abs(arm.path - cold)[:, 1:].max() < 0.02
    second = round(1 / arm.period_s)
    assert np.abs(np.subtract(arm.path[second:], arm.path[:-second])).max() < 1

    for _ in range(5):
        assert policy.call("disarm").success
        policy.arm()
    np.testing.assert_allclose(arm.position, held, atol=0.01)

    policy.call("disarm")
    probe.pause(1.5)
    arm._trajectory = None
    for shoulder in np.linspace(arm.setpoint[0], 0, 50):  # as by the controller's action
        arm.setpoint = np.append(shoulder, arm.setpoint[1:])
        probe.pause(0.02)
    probe.pause(2.0)
    jogged = arm.position
    policy.arm()
    policy.stays_armed_for(1.0)
    np.testing.assert_allclose(arm.position, jogged, atol=1e-3)

    policy.goal({SHOULDER: -0.9})
    policy.stays_armed_until(lambda: arm.position[0] < -0.4)
    os.kill(policy.pid("node"), signal.SIGKILL)
    probe.pause(1.0)
    assert arm.position[0] == pytest.approx(-0.42, abs=0.06)
    assert arm.received and not arm.refused


def test_a_start_or_a_goal_outside_the_recordings_is_refused(start, probe, sagging_model):
    arm = ControlledArm(probe, JOINT_STATE, (3.5, 0.0, 0.3))
    start(node_command("guard_node"))
    node = start(node_command("policy_node", model=sagging_model))
    policy = Policy(probe)
    probe.until(lambda: "outside its limits" in policy.call("arm").message, 30)
    policy.goal({SHOULDER: 30.0})
    probe.until(lambda: "= 30 is outside what the recordings cover" in node.output, 10)
    assert not arm.received


def test_the_filter_tracks_an_arm_whose_setpoint_was_never_published(start, probe, sagging_model):
    arm = ControlledArm(probe, JOINT_STATE)
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    predictions = probe.collect(Prediction, "/psm_filter/prediction")
    start(node_command("filter_node", model=sagging_model))
    probe.until(lambda: reports and "with setpoints estimated" in reports[-1].status[0].message)
    np.testing.assert_allclose(predictions[-1].actions[:2], arm.setpoint[:2], atol=0.003)
    np.testing.assert_allclose(predictions[-1].mean[-2:], arm.position[:2], atol=0.005)


def test_motor_currents_are_not_sent_as_positions(start, probe, tmp_path):
    arm = ControlledArm(probe, ARRAY)
    currents = probe.node.create_publisher(Float64MultiArray, "/currents", 1)
    probe.node.create_timer(0.02, lambda: currents.publish(Float64MultiArray(data=[0.9] * 3)))
    (spec := tmp_path / "spec.yaml").write_text(
        "observations: currents\nactions: {topic: position_commands, fields: [data.0, data.1], "
        "held: data.2}"
    )
    limits = {"command_min": -1, "command_max": 1, "max_rate": 1}
    start(node_command("policy_node", spec=spec, require_guard="false", **limits))
    policy = Policy(probe)
    probe.pause(1.0)
    assert "no reading is known to be its joint's position" in policy.call("arm").message
    assert not arm.received


@pytest.mark.parametrize(
    ("kind", "field"), [(ARRAY, "data.1"), (JOINT_TRAJECTORY, "position.elbow")]
)
def test_exploring_one_joint_writes_all_that_the_controller_has(
    start, probe, tmp_path, kind, field
):
    arm = ControlledArm(probe, kind)
    probe.node.declare_parameter("joints", list(arm.joints))
    (spec := tmp_path / "spec.yaml").write_text(
        f"observations: joint_states\nactions: {{topic: position_commands, fields: {field}}}"
    )
    limits = {"command_min": -1, "command_max": 1, "max_rate": 1}
    start(node_command("policy_node", spec=spec, require_guard="false", **limits))
    policy = Policy(probe)
    policy.arm()
    policy.stays_armed_until(lambda: np.ptp(arm.path, axis=0)[1] > 0.3)
    assert arm.position[2] == pytest.approx(0.3, abs=1e-6)
    assert not arm.refused
