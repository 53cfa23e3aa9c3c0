"""Talks to a policy node."""

import time

from psm_ros.msg import Goal, Heartbeat
from std_srvs.srv import Trigger


class Policy:
    def __init__(self, probe, prefix=""):
        self._probe = probe
        self._name = f"{prefix}/psm_policy"
        self._goals = probe.node.create_publisher(Goal, f"{self._name}/goal", 1)
        self.beats = probe.collect(Heartbeat, f"{self._name}/heartbeat")
        probe.until(lambda: self.beats and self._goals.get_subscription_count())

    @property
    def armed(self):
        return self.beats[-1].armed

    def pid(self, which):
        """Of the "node" or its "guard"."""
        return int(getattr(self.beats[-1], which).split()[1])

    def call(self, service):
        return self._probe.call(Trigger, f"{self._name}/{service}")

    def goal(self, values, **fields):
        self._goals.publish(Goal(names=list(values), values=list(values.values()), **fields))

    def arm(self):
        """Waits for the guard and for the first frames, and arms it once."""
        deadline = time.monotonic() + 30
        while True:
            count = len(self.beats)
            if (answer := self.call("arm")).success:
                break
            assert time.monotonic() < deadline and "already" not in answer.message, answer.message
        self._probe.until(lambda: any(beat.armed for beat in self.beats[count:]), 10)

    def stays_armed_until(self, condition):
        self._probe.until(lambda: condition() or not self.armed)
        assert self.armed, self.beats[-1].reason

    def stays_armed_for(self, seconds):
        end = time.monotonic() + seconds
        self.stays_armed_until(lambda: time.monotonic() > end)

    def disarmed_because(self):
        self._probe.until(lambda: not self.armed, 10)
        return self.beats[-1].reason
