"""A robot of ten joints, with 20 readings and 4 commands, for speed and load."""

import time

import numpy as np

from psm_ros.data.bags.definitions import standard_types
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

    def __init__(self, node, recording=None):
        """`recording` is rows in which a stamped command and a reading take turns."""
        from psm_ros.nodes.ros.interfaces import message_class

        recording = list(recording or rows(5000, seed=1))
        self._commands, self._readings = (
            node.create_publisher(message_class(message.__msgtype__), topic, 100)
            for topic, _, message in recording[:2]
        )
        raw = [bytes(standard_types().serialize_cdr(m, m.__msgtype__)) for _, _, m in recording]
        self._messages = list(zip(raw[::2], raw[1::2], strict=True))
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
