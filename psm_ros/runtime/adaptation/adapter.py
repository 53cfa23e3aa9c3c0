"""Keeps a tracker's model up to date. The work is another process's, and nothing waits for it."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.models.model import Model
from psm_ros.runtime.tracking.health import Level, Status
from psm_ros.runtime.tracking.tracker import Tracker

WINDOW_S, LEAST_WINDOW, MOST_WINDOW = 120.0, 2000, 20_000  # the latter two in steps
HELD_OUT_S, LEAST_HELD_OUT, MOST_HELD_OUT = 4.0, 10, 200  # the latter two in horizons
NICENESS = 19


def sizes(model: Model, period_s: float) -> tuple[int, int]:
    """The steps that are remembered, and how many of the newest are held out."""
    horizons = np.clip(HELD_OUT_S / period_s / model.horizon, LEAST_HELD_OUT, MOST_HELD_OUT)
    held_out = round(horizons * model.horizon)
    return max(
        round(np.clip(WINDOW_S / period_s, LEAST_WINDOW, MOST_WINDOW)), 6 * held_out
    ), held_out


class Adapter:
    def __init__(self, tracker: Tracker) -> None:
        model, spec = tracker.model, tracker.spec
        if model.kind != "rff-psr":
            raise InputError(f"only an rff-psr model can adapt, and this is of kind {model.kind}")
        self._tracker, (window, self._held_out) = tracker, sizes(model, spec.period_s)
        self._d_o = len(spec.observation_names)
        # Each row is an observation, an action, and whether it starts an episode.
        self._rows = np.zeros((window, self._d_o + len(spec.action_names) + 1))
        self._steps = self._asked = self.rounds = self.updates = 0
        self.failure = ""
        command = [sys.executable, "-m", "psm_ros.runtime.adaptation.process"]
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        os.setpriority(os.PRIO_PROCESS, self._process.pid, NICENESS)
        self._thread = ThreadPoolExecutor(1)
        self._thread.submit(self._send, model)
        self._answer: Future[Model | None] | None = None

    def add(self, frame: Frame) -> None:
        row = [*frame.observation, *frame.action, self._tracker.steps == 1]
        self._rows[self._steps % len(self._rows)] = row
        self._steps += 1

    def poll(self) -> None:
        """Between two steps: take any better model, and ask again once there is enough news."""
        if self._answer and self._answer.done():
            answer, self._answer = self._answer, None
            if answer.exception():
                self.failure = "adaptation has stopped, as its process ended"
            elif model := answer.result():
                self._tracker.filter.adopt(model)
                self.updates += 1
            self.rounds += 1
        if not (self._answer or self.failure) and self._steps - self._asked >= self._held_out:
            self._asked, rows = self._steps, self._rows[: self._steps]
            self._answer = self._thread.submit(
                self._ask, np.roll(rows, -self._steps % len(rows), 0)
            )

    def told(self, status: Status) -> Status:
        """The filter's status, with that of its adaptation."""
        values = status.values | {"adaptations": f"{self.updates} of {self.rounds} tried"}
        if not self.failure:
            return status._replace(values=values)
        return Status(max(status.level, Level.WARN), f"{status.message}; {self.failure}", values)

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown()
        self._process.communicate()

    def _send(self, request: Any) -> None:
        pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def _ask(self, rows: Floats) -> Model | None:
        runs = np.split(rows, np.flatnonzero(rows[1:, -1]) + 1)
        self._send(
            ([Episode(r[:, : self._d_o], r[:, self._d_o : -1]) for r in runs], self._held_out)
        )
        return pickle.load(self._process.stdout)
