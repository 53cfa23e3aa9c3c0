"""Talks to a policy node."""

import time

from psm_ros.msg import Heartbeat
from std_srvs.srv import Trigger


class Policy:
    def __init__(self, probe, prefix=""):
        self._probe, self._name = probe, f"{prefix}/psm_policy"
        self.beats = probe.collect(Heartbeat, f"{self._name}/heartbeat")
        probe.until(lambda: self.beats)

    @property
    def armed(self):
        return self.beats[-1].armed

    def call(self, service):
        return self._probe.call(Trigger, f"{self._name}/{service}")

    def arm(self):
        """Waits for the guard and for the first frames."""
        deadline = time.monotonic() + 30
        while not (answer := self.call("arm")).success and "already" not in answer.message:
            assert time.monotonic() < deadline, answer.message
        self._probe.until(lambda: self.armed or self.beats[-1].reason != "it has not been armed")

    def keep_armed_until(self, condition):
        """A busy test machine can stall the node, which then rightly disarms."""
        for _ in range(8):
            self.arm()
            self._probe.pause(0.1)
            self._probe.until(lambda: condition() or not self.armed)
            if condition():
                return
            assert "as in training" not in self.beats[-1].reason
        raise AssertionError(self.beats[-1].reason)

    def disarmed_because(self):
        self._probe.until(lambda: not self.armed, 10)
        return self.beats[-1].reason
