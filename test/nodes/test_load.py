"""The filter node at a kilohertz, overloaded, and adapting."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from support import bags, joints, robots, stored
from support.cli import psm
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from psm_ros.msg import Belief, Prediction
from support.rover import Rover

from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.nodes.ros.interfaces import stamped

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joints")
    words = (
        bags.write(folder / "bag", joints.rows(2000)),
        "--spec",
        joints.write_spec(folder / "s.yaml"),
    )

    def fit(*options):
        psm("fit", *words, "--quick", "-o", folder / "m.psm", *options)
        return folder / "m.psm"

    return fit


@pytest.mark.parametrize(
    ("kind", "steps", "left_out"),
    [("rff-psr", 1000, "predictions left out"), ("hse-psr", 0, "steps left out")],
)
def test_an_overloaded_node_stays_current_and_says_so(start, probe, fit, kind, steps, left_out):
    """Each step costs several periods, so a node that did them all would get only part way."""
    start(node_command("filter_node", model=fit("--kind", kind), prediction_steps=steps))
    stream, reports = joints.Stream(probe.node), probe.collect(DiagnosticArray, "/diagnostics")
    predictions = probe.collect(Prediction, "/psm_filter/prediction")
    probe.until(lambda: stream.connected and reports)
    stream.run(3)
    last_ns = max(stream.sent)
    probe.until(lambda: predictions and stamp_ns(predictions[-1]) > last_ns - 3e8, 60)
    probe.until(lambda: any("overloaded" in r.status[0].message for r in reports), 60)
    counts = lambda: {v.key: v.value for v in reports[-1].status[0].values}  # noqa: E731
    probe.until(lambda: int(counts()[left_out]) > 500, 60)
    assert len(predictions) < 2000


def test_a_burst_is_taken_whole_and_in_order(start, probe, fit):
    node = start(node_command("filter_node", model=fit()))
    stream, beliefs = joints.Stream(probe.node), probe.collect(Belief, "/psm_filter/belief")
    probe.until(lambda: stream.connected and probe.node.count_publishers("/psm_filter/belief"))
    probe.pause(1)
    os.kill(node.pid, signal.SIGSTOP)
    stream.run(0.06)
    os.kill(node.pid, signal.SIGCONT)
    probe.until(lambda: len(beliefs) >= 59, 30)
    assert (np.diff([stamp_ns(belief) for belief in beliefs]) == 10**6).all()


def test_a_long_stall_changes_no_belief(start, probe, base_model):
    """Commands without stamps are timed by their arrival, which Cyclone DDS does not note."""
    nodes = {
        name: start(node_command("filter_node", "-r", f"__node:={name}", model=base_model))
        for name in ("steady", "stalled")
    }
    beliefs = {name: probe.collect(Belief, f"/{name}/belief") for name in nodes}
    commands = probe.node.create_publisher(Twist, "/cmd_vel", 10)
    odometry = probe.node.create_publisher(Odometry, "/odom", 10)
    probe.until(lambda: commands.get_subscription_count() == odometry.get_subscription_count() == 2)
    probe.pause(1.0)
    base, command, start_ns = robots.Base(), Twist(), time.time_ns()
    for step in range(80):
        if step in (40, 56):
            os.kill(nodes["stalled"].pid, signal.SIGSTOP if step == 40 else signal.SIGCONT)
        if not step % 3:
            command.linear.x = base.random.uniform(-0.2, 0.5)
        commands.publish(command)
        end_ns = start_ns + (step + 1) * bags.PERIOD_NS
        probe.pause((end_ns - time.time_ns()) / 1e9)
        message = stamped(Odometry, end_ns, {})
        speeds = base.step([command.linear.x, 0])
        message.twist.twist.linear.x, message.twist.twist.angular.z = speeds
        odometry.publish(message)
    probe.until(lambda: all(found and stamp_ns(found[-1]) == end_ns for found in beliefs.values()))
    steady, stalled = ([belief.state for belief in found[-45:]] for found in beliefs.values())
    np.testing.assert_allclose(stalled, steady, atol=0.02)


def test_it_adapts_to_a_changed_robot_and_leaves_the_file_alone(start, probe, rover_model):
    """The rover now gets 0.6 of what it is told."""
    stored, rows = rover_model.read_bytes(), bags.rover(500, 3, ahead_s=0.8)
    for topic, _, message in rows:
        if topic == "/cmd_vel":
            message.twist.linear.x /= 0.6
            message.twist.angular.z /= 0.6
    node = start(node_command("filter_node", model=rover_model, adapt="true"))
    robot, reports = Rover(probe, rows=rows), probe.collect(DiagnosticArray, "/diagnostics")

    def taken():
        values = {v.key: v.value for v in reports[-1].status[0].values}
        return int(values["adaptations"].split()[0])

    robot.drive(500)
    probe.until(lambda: reports and taken())
    children = Path(f"/proc/{node.pid}/task/{node.pid}/children").read_text().split()
    assert node.stop() == 0 and children
    assert not any(Path(f"/proc/{child}").exists() for child in children)
    assert rover_model.read_bytes() == stored
    assert [belief.step for belief in robot.beliefs] == list(range(1, len(robot.beliefs) + 1))


def test_only_the_default_kind_adapts(start, fit):
    node = start(node_command("filter_node", model=fit("--kind", "kalman"), adapt="true"))
    assert node.wait() == 2 and "only an rff-psr model can adapt" in node.output


def test_a_model_of_the_last_release_must_be_fitted_again_to_adapt(start):
    node = start(node_command("filter_node", model=stored.released("camera")[0], adapt="true"))
    assert node.wait() == 2 and "fit it again" in node.output
