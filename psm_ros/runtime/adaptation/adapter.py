"""Keeps a tracker's model up to date, by tuning it on recent steps in a child process."""

from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.processes.child import Child
from psm_ros.data.align.aligner import Frame
from psm_ros.models.heads.blend.step import Blend
from psm_ros.models.model import Model
from psm_ros.runtime.tracking.health import Level, Status
from psm_ros.runtime.tracking.tracker import Tracker

WINDOW_S = 120.0
WINDOW_STEPS = (2000, 20_000)  # the least and the most
HELD_OUT_S = 4.0
HELD_OUT_HORIZONS = (10, 200)
NICENESS = 39  # the lowest priority, whatever the node's is


def sizes(model: Model, period_s: float) -> tuple[int, int]:
    """The steps that are remembered, and how many of the newest are held out."""
    horizons = np.clip(HELD_OUT_S / period_s / model.horizon, *HELD_OUT_HORIZONS)
    held_out = round(horizons * model.horizon)
    window = round(np.clip(WINDOW_S / period_s, *WINDOW_STEPS))
    return max(window, 6 * held_out), held_out


class Adapter:
    def __init__(self, tracker: Tracker) -> None:
        model = tracker.model
        assert isinstance(model, Model)
        if model.kind != "rff-psr":
            raise InputError(f"only an rff-psr model can adapt, and this is of kind {model.kind}")
        if not isinstance(model.weights.head, Blend):
            raise InputError("a model from before psm_ros 0.4 cannot adapt; fit it again")
        self._tracker = tracker
        window, self._held_out = sizes(model, tracker.spec.period_s)
        self._d_o = len(tracker.spec.observation_names)
        # A ring buffer. Each row is an observation, an action, and whether it starts an episode.
        self._rows = np.zeros((window, self._d_o + len(tracker.spec.action_names) + 1))
        self._steps = self._steps_sent = self._rounds = self._updates = 0
        self._busy = False
        self._child = Child(f"{__name__}:tune", NICENESS)
        self._child.send(model)

    def add(self, frame: Frame) -> None:
        row = [*frame.observation, *frame.action, self._tracker.steps == 1]
        self._rows[self._steps % len(self._rows)] = row
        self._steps += 1

    def poll(self) -> None:
        """Between two steps: take any better model, and start a round once enough steps are new."""
        for model in self._child.poll():
            self._busy = False
            self._rounds += 1
            if model:
                self._tracker.predictor.adopt(model)
                self._updates += 1
        if self._busy or self._steps - self._steps_sent < self._held_out:
            return
        self._busy = True
        self._steps_sent = self._steps
        rows = np.roll(self._rows[: self._steps], -self._steps, 0)
        runs = np.split(rows, np.flatnonzero(rows[1:, -1]) + 1)
        episodes = [Episode(run[:, : self._d_o], run[:, self._d_o : -1]) for run in runs]
        self._child.send((episodes, self._held_out))

    def annotate(self, status: Status) -> Status:
        """The filter's status, with that of its adaptation."""
        values = status.values | {"adaptations": f"{self._updates} of {self._rounds} tried"}
        if self._child.status is None:
            return status._replace(values=values)
        message = f"{status.message}; adaptation has stopped, as its process ended"
        return Status(max(status.level, Level.WARN), message, values)

    def close(self) -> None:
        self._child.close()


def tune(node: Connection) -> None:
    """The child process. It answers each round's episodes with a better model, or None."""
    from psm_ros.runtime.adaptation.improve import adapted_model  # torch stays out of the node

    with suppress(EOFError, ConnectionError):  # the node has ended
        running = original = node.recv()
        while True:
            better = adapted_model(original, running, *node.recv())
            running = better or running
            node.send(better)
