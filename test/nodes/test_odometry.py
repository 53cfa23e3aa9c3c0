"""The filter node's odometry, over DDS."""

import numpy as np
import pytest
from support import bags, robots, skid_steer
from support.cli import psm
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry, Path
from psm_ros.msg import Plan, Prediction
from psm_ros.srv import Load
from support.rover import Rover

from psm_ros.data.messages.defaults import stamp_ns

pytestmark = pytest.mark.slow


def position(message):
    return np.array([message.pose.pose.position.x, message.pose.pose.position.y])


def test_it_coasts_through_silence_and_then_says_why_it_stopped(start, probe, base_model):
    start(node_command("filter_node", model=base_model, max_silence_s=3))
    found = probe.collect(Odometry, "/psm_filter/odometry")
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    Rover(probe, rows=robots.base_rows(low=(0.3, -1))).drive(40)
    probe.until(lambda: reports and "odometry has stopped" in reports[-1].status[0].message)
    assert len(found) == pytest.approx(40 + 60, abs=1)
    assert set(np.diff(list(map(stamp_ns, found)))) == {bags.PERIOD_NS}
    assert np.linalg.norm(position(found[-1]) - position(found[39])) > 0.1
    assert found[-1].pose.covariance[0] > 10 * found[39].pose.covariance[0]
    assert not probe.node.count_publishers("/tf")


def test_a_model_that_is_loaded_in_a_silence_goes_on_smoothly(start, probe, base_model):
    start(node_command("filter_node", model=base_model))
    found = probe.collect(Odometry, "/psm_filter/odometry")
    Rover(probe, rows=robots.base_rows(low=(0.3, -1))).drive(40)
    probe.until(lambda: len(found) > 55)
    assert probe.call(Load, "/psm_filter/load", model=str(base_model)).success
    count = len(found)
    probe.until(lambda: len(found) > count + 20)
    assert set(np.diff(list(map(stamp_ns, found)))) == {bags.PERIOD_NS}
    assert np.linalg.norm(np.diff(list(map(position, found)), axis=0), axis=1).max() < 0.05


def test_a_played_bag_gives_the_odometry_of_replay(start, probe, base_model, tmp_path):
    rows = robots.base_rows(steps=160)
    rows = [row for k, row in enumerate(rows) if row[0] != "/odom" or not 120 < k < 240]
    bag = bags.write(tmp_path / "bag", rows)
    psm("replay", base_model, bag, "-o", tmp_path / "replayed")
    replayed = bags.read(tmp_path / "replayed", "/psm_filter/odometry")
    live = probe.collect(Odometry, "/playback/psm_filter/odometry")
    namespace = "-r", "__ns:=/playback"
    start(node_command("filter_node", *namespace, model=base_model, use_sim_time="true"))
    probe.until(lambda: probe.node.count_subscribers("/playback/odom"))
    probe.pause(1.0)
    player = start(node_command("player_node", model=base_model, bag=bag))
    probe.until(lambda: player.poll() is not None)
    probe.pause(0.5)
    assert list(map(stamp_ns, live))[: len(replayed)] == list(map(stamp_ns, replayed))
    np.testing.assert_allclose(position(live[len(replayed) - 1]), position(replayed[-1]), atol=1e-9)


def test_the_path_and_the_targets_follow_a_plan(start, probe, skid_model):
    start(node_command("filter_node", model=skid_model, prediction_steps=30))
    paths = probe.collect(Path, "/psm_filter/path")
    targets = probe.collect(Prediction, "/psm_filter/prediction/targets")
    plans = probe.node.create_publisher(Plan, "/psm_filter/plan", 1)
    rover = Rover(probe, without="/ground_truth", rows=skid_steer.rows(200, 1))
    rover.drive(30)
    plans.publish(Plan(actions=[0.8, 0.0] * 1000))
    rover.drive(5, connect=False)
    ends = [pose.pose.position for pose in paths[-1].poses[-2:]]
    assert (len(paths[-1].poses), paths[-1].header.frame_id) == (31, "wheel_odom")
    assert 0.65 < np.hypot(ends[1].x - ends[0].x, ends[1].y - ends[0].y) / 0.05 < 0.8
    assert (targets[-1].steps, targets[-1].names[0]) == (30, "/ground_truth/linear.x")
    assert 0.65 < targets[-1].mean[-3] < 0.8


def test_the_transform_is_the_pose(start, probe, base_model):
    message = pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs is not installed").TFMessage
    start(node_command("filter_node", model=base_model, publish_tf="true", max_silence_s=0))
    found = probe.collect(Odometry, "/psm_filter/odometry")
    transforms = probe.collect(message, "/tf")
    Rover(probe, rows=robots.base_rows()).drive(20)
    [last] = transforms[-1].transforms
    assert (last.header, last.child_frame_id) == (found[-1].header, "base_link")
    assert last.transform.rotation == found[-1].pose.pose.orientation
    assert last.transform.translation.x == found[-1].pose.pose.position.x != 0


def test_a_transform_without_a_velocity_is_refused(start, sagging_model):
    node = start(node_command("filter_node", model=sagging_model, publish_tf="true"))
    assert node.wait() == 2
    assert "publish_tf needs a model with a body velocity" in node.output
