"""The planner and its guard as processes, driving a rover that only a safe command stops."""

import os
import signal

import numpy as np
import pytest
from support import robots
from support.ros import in_one_group, node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from psm_ros.msg import Plan
from support.controllers import DiffDrive
from support.policy import Policy

from psm_ros.core.processes.identity import Life, life_of

SPEED = "/odom/linear.x"


@pytest.fixture
def launched(start, probe, base_model):
    rover = DiffDrive(probe)
    nodes = node_command("guard_node"), node_command("policy_node", model=base_model)
    group, policy = start(in_one_group(*nodes)), Policy(probe)
    yield rover, policy, group
    assert not rover.refused


def drive(rover, policy, speed=0.2):
    policy.arm()
    policy.goal({SPEED: speed}, duration_s=600.0)
    policy.stays_armed_until(lambda: rover.speed[0] > 0.9 * speed)


def stops(probe, rover):
    probe.until(lambda: not rover.command.any(), 5)
    probe.pause(0.6)
    return not rover.command.any()


def test_goals(probe, launched):
    rover, policy, _ = launched
    policy.arm()
    for _ in range(30):
        policy.goal({SPEED: 0.2})
        policy.stays_armed_for(0.1)
    assert rover.speed[0] == pytest.approx(0.2, abs=0.02)
    assert rover.heading == 0
    assert stops(probe, rover) and policy.armed  # nobody renews the goal

    policy.goal({SPEED: 50.0})
    assert "= 50 is outside what the recordings cover" in policy.disarmed_because()
    drive(rover, policy)
    assert policy.call("disarm").success
    policy.arm()
    assert stops(probe, rover)  # disarming has ended the goal

    teleoperation = probe.node.create_publisher(TwistStamped, "/cmd_vel", 1)
    policy.goal({SPEED: 0.2}, duration_s=600.0)
    policy.stays_armed_for(1.5)
    teleoperation.publish(TwistStamped())
    assert "another sender wrote to /cmd_vel" in policy.disarmed_because()
    assert stops(probe, rover)


def test_the_plan_goes_to_the_filter_until_the_robot_stops(probe, launched):
    rover, policy, _ = launched
    plans = probe.collect(Plan, "/psm_filter/plan")
    drive(rover, policy)
    assert list(plans[-1].names) == ["/cmd_vel/linear.x", "/cmd_vel/angular.z"]
    assert np.reshape(plans[-1].actions, (-1, 2))[-1] == pytest.approx([0.2, 0], abs=0.08)
    policy.call("disarm")
    probe.until(lambda: not plans[-1].actions, 5)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL])
def test_a_signal_that_ends_the_group_stops_the_rover_and_leaves_no_guard(probe, launched, number):
    rover, policy, group = launched
    drive(rover, policy)
    guard = policy.beats[-1].guard
    os.killpg(group.pid, number)
    assert stops(probe, rover)
    probe.until(lambda: life_of(guard) is Life.ENDED, 10)
    assert "Traceback" not in group.output


def test_suspending_the_group_stops_the_rover_for_good(probe, launched):
    rover, policy, group = launched
    for number in (signal.SIGTSTP, signal.SIGSTOP):
        drive(rover, policy)
        os.killpg(group.pid, number)
        assert stops(probe, rover)
        assert life_of(policy.beats[-1].node) is Life.SUSPENDED
        os.killpg(group.pid, signal.SIGCONT)
        policy.disarmed_because()
        assert stops(probe, rover)


def test_killing_the_guard_and_then_the_node(probe, launched):
    rover, policy, _ = launched
    drive(rover, policy)
    os.kill(policy.pid("guard"), signal.SIGKILL)
    probe.pause(0.2)
    os.kill(policy.pid("node"), signal.SIGKILL)
    assert stops(probe, rover)


def test_a_second_node_is_refused_and_the_first_keeps_its_guard(start, probe, launched, base_model):
    rover, policy, _ = launched
    drive(rover, policy)
    first = policy.beats[-1]
    policy.beats[:] = [first]
    guard = start(node_command("guard_node"))
    second = start(node_command("policy_node", model=base_model))
    probe.until(lambda: second.poll() is not None)
    assert second.poll() == 2 and "is running already" in second.output
    os.kill(guard.pid, signal.SIGINT)
    probe.pause(1.0)
    assert all(b.armed and b.guard == first.guard for b in policy.beats if b.node == first.node)
    assert rover.command[0] > 0.1
    os.kill(policy.pid("node"), signal.SIGSTOP)
    assert stops(probe, rover)


def test_a_person_on_the_far_side_of_a_mux_takes_over(start, probe, base_model):
    rover, robot_side = DiffDrive(probe), probe.node.create_publisher(TwistStamped, "/cmd_vel", 1)
    probe.node.create_subscription(TwistStamped, "/mux/planner", robot_side.publish, 10)
    settings = {"output_topic": "/mux/planner", "require_guard": "false"}
    start(node_command("policy_node", model=base_model, **settings))
    drive(rover, policy := Policy(probe))
    policy.stays_armed_for(1.0)
    turn = TwistStamped()
    turn.twist.angular.z = 0.5
    robot_side.publish(turn)
    assert "another sender" in policy.disarmed_because()


def test_it_does_not_arm_on_a_model_of_closed_loop_data(start, probe, tmp_path):
    rover, model = DiffDrive(probe), robots.fitted(tmp_path, robots.base_rows(feedback=True))
    start(node_command("policy_node", model=model, require_guard="false"))
    assert "has not learned what its commands do" in Policy(probe).call("arm").message
    assert not rover.received


def test_a_rover_that_was_never_recorded_at_rest_stops_on_a_goal_of_zero(start, probe, tmp_path):
    model = robots.fitted(tmp_path, robots.base_rows((0.2, -1), (0.5, 1)))
    rover = DiffDrive(probe)
    start(node_command("policy_node", model=model, require_guard="false"))
    drive(rover, policy := Policy(probe), 0.3)
    policy.goal({SPEED: 0.0})
    assert stops(probe, rover) and policy.armed


def test_the_filter_reports_a_collision_and_a_slow_sensor(start, probe, base_model):
    rover, reports = DiffDrive(probe), probe.collect(DiagnosticArray, "/diagnostics")
    commands, command = probe.node.create_publisher(TwistStamped, "/cmd_vel", 1), TwistStamped()
    command.twist.linear.x = 0.2
    probe.node.create_timer(0.05, lambda: commands.publish(command))
    start(node_command("filter_node", model=base_model))

    def reported(text):
        reports.clear()
        probe.until(lambda: any(text in report.status[0].message for report in reports), 60)

    reported("tracking")
    probe.pause(1.0)
    step, stalled = rover.step, [np.zeros(2)] * 2
    rover.step = lambda command: stalled.pop() if stalled else step(command)
    reported("not behaving as in training, first seen in /odom/linear.x")
    rover.every = 4
    reported("Hz, against 20 in training")
