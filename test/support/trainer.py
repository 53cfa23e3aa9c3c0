"""Talks to a trainer node."""

from psm_ros.msg import TrainerStatus
from std_srvs.srv import Trigger


class Trainer:
    def __init__(self, probe, prefix=""):
        self._probe = probe
        self._name = f"{prefix}/psm_trainer"
        self.statuses = probe.collect(TrainerStatus, f"{self._name}/status")
        probe.until(lambda: self.statuses)

    @property
    def status(self):
        return self.statuses[-1]

    def call(self, service, success=True):
        answer = self._probe.call(Trigger, f"{self._name}/{service}")
        assert answer.success == success, answer.message
        return answer.message

    def fit(self):
        fits = self.status.fits
        self.call("fit")
        self._probe.until(lambda: self.status.fits > fits)
        return self.status.message
