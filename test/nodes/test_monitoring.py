"""Surprise and estimates from the filter node, over DDS."""

import numpy as np
import pytest
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TwistWithCovarianceStamped
from psm_ros.msg import Estimate, Surprise
from sensor_msgs.msg import JointState
from support.cli import psm
from support.rover import Rover

pytestmark = pytest.mark.slow


def test_a_frozen_sensor_raises_a_diagnostic(start, probe, rover_model):
    start(node_command("filter_node", model=rover_model))
    surprises = probe.collect(Surprise, "/psm_filter/surprise")
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    rover = Rover(probe)
    rover.drive(60)
    assert not any(surprise.alarm for surprise in surprises)
    for topic, _, message in rover.rows:
        if topic == "/imu":
            message.angular_velocity.z = 0.3
    rover.drive(20, connect=False)
    assert surprises[-1].alarm
    assert surprises[-1].channel == "/imu/angular_velocity.z"
    status = next(r.status[0] for r in reports if "not behaving" in r.status[0].message)
    assert status.level == DiagnosticStatus.WARN


def test_targets_come_as_a_twist_without_their_topic(start, probe, target_model):
    start(node_command("filter_node", model=target_model))
    estimates = probe.collect(Estimate, "/psm_filter/estimate")
    twists = probe.collect(TwistWithCovarianceStamped, "/psm_filter/estimate/odom")
    rover = Rover(probe, without="/odom")
    rover.drive(40)
    truth, twist = rover.last["/odom"].twist.twist, twists[-1].twist
    assert (twists[-1].header.frame_id, len(twists)) == ("base_link", 40)
    found = [twist.twist.linear.x, twist.twist.angular.z]
    np.testing.assert_allclose(found, [truth.linear.x, truth.angular.z], atol=0.03)
    np.testing.assert_allclose(twist.covariance[[0, 35]], np.square(estimates[-1].std[:2]))
    assert twist.covariance[7] >= 1e6


def test_targets_come_as_a_joint_state(start, probe, tmp_path):
    spec, model = tmp_path / "arm.yaml", tmp_path / "arm.psm"
    spec.write_text("observations: /imu\nactions: /joint_commands\ntargets: /joint_states\n")
    psm("record-demo", tmp_path / "bag", "--seconds", 60)
    psm("fit", tmp_path / "bag", "--spec", spec, "-o", model, "--quick")
    estimated = probe.collect(JointState, "/psm_filter/estimate/joint_states")
    actual = probe.collect(JointState, "/joint_states")
    commands = probe.node.create_publisher(JointState, "/joint_commands", 1)
    goal = JointState(name=["shoulder", "elbow"], position=[0.6, -0.5])
    probe.node.create_timer(0.02, lambda: commands.publish(goal))
    start(node_command("filter_node", model=model, use_sim_time="true"))
    start(node_command("simulator_node"))
    probe.until(lambda: len(estimated) > 100)
    assert estimated[-1].name == ["shoulder", "elbow"]
    assert (len(estimated[-1].velocity), len(estimated[-1].effort)) == (2, 0)
    np.testing.assert_allclose(estimated[-1].position, actual[-1].position, atol=0.1)
