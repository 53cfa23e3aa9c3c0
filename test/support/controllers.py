"""Simulated robots behind stand-ins for ros2_controllers, which refuse what those refuse.

The rules are those of the Jazzy sources of diff_drive_controller, forward_command_controller and
joint_trajectory_controller, with their default parameters.
"""

import time

import numpy as np
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, stamp_ns
from psm_ros.nodes.ros.interfaces import message_class, stamped
from support.robots import Base, SaggingArm


class DiffDrive(Base):
    """Its own timeout is off, so that only a safe command stops it."""

    def __init__(self, probe):
        super().__init__()
        self.command = np.zeros(2)
        self.received = []
        self.refused = []
        self.every = 1
        self._steps = 0
        self._odometry = probe.node.create_publisher(Odometry, "/odom", 10)
        probe.node.create_subscription(TwistStamped, "/cmd_vel", self._take, 10)
        probe.node.create_timer(self.period_s, self._update)

    def _take(self, message):
        command = np.array([message.twist.linear.x, message.twist.angular.z])
        if stamp_ns(message) and time.time_ns() - stamp_ns(message) >= 5e8:
            self.refused.append("it is older than the timeout")
        elif not np.isfinite(command).all():
            self.refused.append("it is not finite")
        else:
            self.command = command
            self.received.append((time.monotonic(), command))

    def _update(self):
        message = stamped(Odometry, time.time_ns(), {})
        self._steps += 1
        message.twist.twist.linear.x, message.twist.twist.angular.z = self.step(self.command)
        if not self._steps % self.every:
            self._odometry.publish(message)


class ControlledArm(SaggingArm):
    """Behind a forward controller for an array, or a trajectory controller for a trajectory."""

    def __init__(self, probe, kind, setpoint=(0.2, -0.3, 0.3), topic="/position_commands"):
        super().__init__(setpoint)
        self.setpoint = np.array(setpoint)
        self.received = []
        self.refused = []
        self.path = []
        self._kind = kind
        self._trajectory = None
        self._states = probe.node.create_publisher(JointState, "/joint_states", 10)
        probe.node.create_subscription(message_class(kind), topic, self._take, 10)
        probe.node.create_timer(self.period_s, self._update)

    def _take(self, message):
        self.received.append(message)
        if self._kind == JOINT_STATE:
            self.setpoint = np.array([message.position[message.name.index(j)] for j in self.joints])
        elif self._kind == ARRAY and len(message.data) != len(self.joints):
            self.refused.append("its size does not match, which deactivates the controller")
        elif self._kind == ARRAY and not np.isfinite(message.data).all():
            self.refused.append("it is not finite")
        elif self._kind == ARRAY:
            self.setpoint = np.array(message.data)
        elif reason := self._invalid(message):
            self.refused.append(reason)
        else:
            order = [message.joint_names.index(joint) for joint in self.joints]
            times = [seconds(point) for point in message.points]
            points = [np.array(point.positions)[order] for point in message.points]
            # Before its first point, a trajectory starts from the measured state.
            self._trajectory = [-1e-9, *times], np.array([self.position, *points]), 0.0

    def _invalid(self, message):
        points = message.points
        count = len(message.joint_names)
        if sorted(message.joint_names) != sorted(self.joints):
            return "its joints do not match"
        if not points:
            return "it is empty"
        if any(points[-1].velocities):
            return "it ends with a velocity"
        if stamp_ns(message) and stamp_ns(message) + 1e9 * seconds(points[-1]) < time.time_ns():
            return "it ends in the past"
        if (np.diff([seconds(point) for point in points]) <= 0).any():
            return "its times do not increase"
        if any(len(p.positions) != count or len(p.velocities) not in (0, count) for p in points):
            return "a point's size does not match"
        return "it has efforts" if any(point.effort for point in points) else ""

    def _update(self):
        if self._trajectory:  # the mean setpoint over this step
            times, points, done_s = self._trajectory
            middle_s = done_s + self.period_s / 2
            self.setpoint = np.array([np.interp(middle_s, times, column) for column in points.T])
            self._trajectory = times, points, done_s + self.period_s
        fields = {"name": list(self.joints), "position": self.step(self.setpoint)}
        self.path.append(self.position)
        self._states.publish(stamped(JointState, time.time_ns(), fields))


def seconds(point):
    return point.time_from_start.sec + point.time_from_start.nanosec / 1e9
