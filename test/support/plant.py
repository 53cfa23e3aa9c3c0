"""A robot for safety tests: it publishes joints at 50 Hz, and notes each command as it arrives."""

import time

from sensor_msgs.msg import JointState

from psm_ros.data.messages.readers import reader
from psm_ros.nodes.ros.interfaces import message_class, stamped


class Plant:
    def __init__(self, probe, kind):
        self._probe = probe
        self._read = reader(kind)
        self.commands = []  # (time, values)
        self.messages = []  # as they came
        self.position = [0.3, -0.2]
        self.ahead_ns = 0
        self.silent = False
        self._joints = probe.node.create_publisher(JointState, "/joint_states", 10)
        probe.node.create_timer(0.02, self._publish)
        probe.node.create_subscription(message_class(kind), "/cmd", self._note, 100)

    @property
    def last(self):
        return self.commands[-1][1]

    def moved_by(self, policy):
        """Arms it, and waits for some commands."""
        count = len(self.commands)
        policy.arm()
        policy.stays_armed_until(lambda: len(self.commands) > count + 15)

    def settles(self):
        """The last command, once no more come."""
        self._probe.pause(0.4)
        count = len(self.commands)
        self._probe.pause(0.3)
        assert len(self.commands) == count
        return self.last

    def _publish(self):
        if not self.silent:
            fields = {"name": ["a", "b"], "position": self.position}
            self._joints.publish(stamped(JointState, time.time_ns() + self.ahead_ns, fields))

    def _note(self, message):
        found = self._read(message)
        values = found if isinstance(found, dict) else {n: c[0] for n, c in found.columns.items()}
        self.commands.append((time.monotonic(), values))
        self.messages.append(message)
