"""A robot of ten joints, with 20 readings and 4 commands, for speed and load."""

import time
from array import array

import numpy as np

from support import bags
from support.systems import motion

JOINTS, MOTORS = [f"joint_{k}" for k in range(10)], list("abcd")


def rows(steps, rate_hz=1000, seed=0):
    make, period_ns = bags.Messages(), 10**9 // rate_hz
    for step, (o, a) in enumerate(zip(*motion(steps, seed), strict=True)):
        start_ns = bags.START_NS + step * period_ns
        yield "/joint_commands", start_ns, make.joints(start_ns, MOTORS, effort=a)
        end_ns = start_ns + period_ns
        yield "/joint_states", end_ns - 1, make.joints(end_ns, JOINTS, o[:10], o[10:])


def write_spec(path, rate_hz=1000):
    path.write_text(
        f"period_s: {1 / rate_hz}\nobservations: /joint_states\nactions: /joint_commands"
    )
    return path


class Stream:
    """Publishes it in real time. The stamps are on an exact grid, and `sent` has the true times."""

    def __init__(self, node):
        from rclpy.serialization import serialize_message
        from sensor_msgs.msg import JointState

        self._readings = node.create_publisher(JointState, "/joint_states", 100)
        self._commands = node.create_publisher(JointState, "/joint_commands", 100)
        self._messages = [
            [
                serialize_message(JointState(name=MOTORS, effort=array("d", a))),
                serialize_message(
                    JointState(
                        name=JOINTS, position=array("d", o[:10]), velocity=array("d", o[10:])
                    )
                ),
            ]
            for o, a in zip(*motion(5000, 1), strict=True)
        ]
        self.sent = {}

    @property
    def connected(self):
        return self._readings.get_subscription_count() and self._commands.get_subscription_count()

    def run(self, seconds, rate_hz=1000, between=lambda: None):
        start_ns, period_ns = time.time_ns(), 10**9 // rate_hz
        for step in range(round(seconds * rate_hz)):
            command, reading = self._messages[step % len(self._messages)]
            stamp_ns = start_ns + step * period_ns
            time.sleep(max(stamp_ns - time.time_ns(), 0) / 1e9)
            stamp = np.array(divmod(stamp_ns, 10**9), "<i4").tobytes()
            self.sent[stamp_ns] = time.time_ns()
            self._readings.publish(reading[:4] + stamp + reading[12:])
            self._commands.publish(command[:4] + stamp + command[12:])
            between()
