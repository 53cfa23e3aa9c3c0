"""Poses, paths and the action, with the planner, its guard and a filter as processes."""

import numpy as np
import pytest
from support.ros import in_one_group, node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry, Path
from psm_ros.action import Reach
from psm_ros.msg import Goal
from rclpy.action import ActionClient
from support.controllers import DiffDrive
from support.policy import Policy


@pytest.fixture
def launched(start, probe, base_model):
    rover = DiffDrive(probe)
    start(in_one_group(node_command("guard_node"), node_command("policy_node", model=base_model)))
    return rover, Policy(probe)


def pose_at(x, y, yaw=0.0):
    message = PoseStamped()
    message.header.frame_id = "odom"
    message.pose.position.x, message.pose.position.y = float(x), float(y)
    message.pose.orientation.z, message.pose.orientation.w = np.sin(yaw / 2), np.cos(yaw / 2)
    return message


def test_the_action_says_how_each_goal_ends(probe, launched):
    rover, policy = launched
    client = ActionClient(probe.node, Reach, "/psm_policy/reach")
    probe.until(client.server_is_ready)
    probe.pause(0.5)
    feedback = []

    def send(**fields):
        sent = client.send_goal_async(Reach.Goal(goal=Goal(**fields)), feedback.append)
        probe.until(sent.done, 10)
        return sent.result()

    def ending_of(handle):
        asked = handle.get_result_async()
        probe.until(asked.done, 60)
        probe.until(lambda: not rover.command.any(), 5)
        return asked.result().status, asked.result().result.outcome, asked.result().result.message

    def moving():
        handle = send(pose=[9.0, 0.0])
        policy.stays_armed_until(lambda: rover.command[0] > 0.2)
        return handle

    aborted = GoalStatus.STATUS_ABORTED
    assert ending_of(send(pose=[1.0, 0.0])) == (
        aborted,
        Reach.Result.REFUSED,
        "the node is not armed",
    )
    policy.arm()
    reached = GoalStatus.STATUS_SUCCEEDED, Reach.Result.REACHED, ""
    assert ending_of(send(pose=[0.6, 0.3, 0.5])) == reached
    assert rover.pose == pytest.approx([0.6, 0.3, 0.5], abs=0.06)
    assert feedback[0].feedback.errors[0] > 0.5 > 0.1 > feedback[-1].feedback.errors[0]
    assert ending_of(send(pose=[9.0, 0.0], duration_s=0.5))[:2] == (aborted, Reach.Result.TIMED_OUT)

    (handle := moving()).cancel_goal_async()
    assert ending_of(handle)[:2] == (GoalStatus.STATUS_CANCELED, Reach.Result.CANCELED)
    first, second = moving(), moving()
    assert policy.call("disarm").success
    assert ending_of(first) == (aborted, Reach.Result.STOPPED, "another goal took its place")
    assert ending_of(second) == (aborted, Reach.Result.STOPPED, "it was told to")
    policy.arm()
    _, outcome, message = ending_of(send(names=["/odom/linear.x"], values=[50.0]))
    assert outcome == Reach.Result.REFUSED and "recordings cover" in message
    client.destroy()


def test_a_pose_and_a_path_are_in_the_frame_of_a_filter_that_started_later(
    start, probe, launched, base_model
):
    rover, policy = launched
    poses = probe.node.create_publisher(PoseStamped, "/goal_pose", 1)
    paths = probe.node.create_publisher(Path, "/psm_policy/goal_path", 1)
    probe.until(lambda: poses.get_subscription_count() and paths.get_subscription_count())

    def drive(publisher, message):
        publisher.publish(message)
        policy.stays_armed_until(lambda: rover.command.any())
        policy.stays_armed_until(lambda: not rover.command.any() and abs(rover.speed).max() < 0.002)

    policy.arm()
    drive(poses, pose_at(0.5, 0))
    assert policy.call("disarm").success
    start(node_command("filter_node", model=base_model))
    odometry = probe.collect(Odometry, "/psm_filter/odometry")
    probe.until(lambda: len(odometry) > 30)
    policy.arm()
    drive(paths, Path(poses=[pose_at(x, 0.3 * x**2, 0.5) for x in np.linspace(0, 1, 20)]))
    place = odometry[-1].pose.pose.position
    assert [place.x, place.y] == pytest.approx([1, 0.3], abs=0.05)
    assert rover.pose[0] == pytest.approx(1.5, abs=0.1)
