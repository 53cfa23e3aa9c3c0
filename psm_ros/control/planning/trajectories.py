"""What a model predicts under each of many plans, in the form that costs read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psm_ros.core.columns import index_of
from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.odometry.twist import TwistSource

PLANAR = [0, 1, 5]  # of a twist's axes: forward, to the left, and about the vertical
NO_TWIST = "this model has no body velocity, such as a field 'linear.x', so it knows no pose"


class Outputs:
    """A model's readings and then its targets, as one row."""

    def __init__(self, model: Model) -> None:
        self.names = model.observation_names + model.target_names
        self.action_names = model.action_names
        self.readings = len(model.observation_names)
        self.period_s = model.columns.period_s
        estimator = model.weights.estimator
        self.spread = np.append(model.weights.units.scale, estimator.scale)
        one_step = model.weights.units.scale * model.weights.monitor.intervals.usual[0]
        self.usual_error = np.append(one_step, estimator.std)
        # A model keeps no range of its targets, but only their spread.
        self.target_range = estimator.mean + np.outer([-3, 3], estimator.scale)
        self.highest = np.append(
            model.coverage.reading_high, estimator.mean + 1.5 * estimator.scale
        )
        self.twist: Integers | None = None  # the column of each planar axis, or -1
        if source := model.spec and TwistSource.of(model.spec):
            learned = source.targets >= 0
            self.twist = np.where(learned, self.readings + source.targets, source.readings)[PLANAR]

    def now(self, live: LiveFilter) -> Floats:
        targets = live.estimate().mean if len(self.names) > self.readings else np.zeros(0)
        return np.append(live.readings, targets)

    def predict(self, live: LiveFilter, plans: Floats, with_targets: bool) -> Floats:
        """(plans, steps, outputs). Targets cost as much again, so they can be left out."""
        if with_targets and len(self.names) > self.readings:
            return np.concatenate(live.outcomes(plans), -1)
        return live.predict(plans).mean


@dataclass(frozen=True)
class Trajectories:
    """Each array is (plans, steps, columns). `["name"]` gives a reading, a target or a command."""

    actions: Floats
    values: Floats  # the readings, and then the targets
    outputs: Outputs
    start: Floats  # the present x, y and yaw

    @property
    def readings(self) -> Floats:
        return self.values[..., : self.outputs.readings]

    @property
    def targets(self) -> Floats:
        return self.values[..., self.outputs.readings :]

    def __getitem__(self, name: str) -> Floats:
        names = self.outputs.names
        column = index_of(name, names + self.outputs.action_names)
        if column < len(names):
            return self.values[..., column]
        return self.actions[..., column - len(names)]

    @cached_property
    def poses(self) -> Floats:
        """x, y and yaw at the end of each step."""
        if self.outputs.twist is None:
            raise InputError(NO_TWIST)
        step_s = np.float32(self.outputs.period_s)
        # In single precision NumPy's cosine is ten times quicker.
        forward, left, turn = (
            self.values[..., column].astype(np.float32) * (step_s * (column >= 0))
            for column in self.outputs.twist
        )
        yaw = np.float32(self.start[2]) + turn.cumsum(1)
        midway = yaw - turn / 2
        cosine, sine = np.cos(midway), np.sin(midway)
        x = (forward * cosine - left * sine).cumsum(1, float) + self.start[0]
        y = (forward * sine + left * cosine).cumsum(1, float) + self.start[1]
        return np.array([x.T, y.T, yaw.T]).T
