"""Estimates position setpoints that nobody has published since the filter started.

An arm that has just been switched on holds a setpoint that never appears on its topic. Under load
that is not its measured position. It is the one under which the model expects it to stay still.
"""

import math

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Spec
from psm_ros.data.messages.quantities import position_field
from psm_ros.models.model import Model
from psm_ros.runtime.tracking.unfitted import Tracked

STILL_S = 0.3  # of readings that are averaged for an estimate,
STILL_STEPS = 5  # or this many if that is longer
MOVED = 0.01  # rad or m, past which the estimate follows the joint
FIRST_STEP = 0.08  # of the search, as a share of the command's range
STEP_DECAY = 0.75
ITERATIONS = 25


class ColdStart:
    def __init__(self, model: Tracked, spec: Spec, wait: bool = True) -> None:
        """`model` may also be a policy, for which the recordings' mean sag has to serve."""
        readings = [field for sensor in spec.observations for field in sensor.fields]
        entries = [(command, name) for command in spec.actions for name in command.fields]
        fields = [position_field(command, name) for command, name in entries]
        self._columns = [i for i, field in enumerate(fields) if readings.count(field) == 1]
        self._readings = [readings.index(fields[column]) for column in self._columns]
        self._sags = np.array([c.sags.get(name, 0.0) for c, name in entries])[self._columns]
        self._model = model if isinstance(model, Model) and model.library == "numba" else None
        self._live = self._model.filter(wait=wait) if self._model and self._columns else None
        self._steps = max(round(STILL_S / spec.period_s), STILL_STEPS)
        self._recent: list[list[float]] = []
        self._pose = np.full(len(self._sags), np.nan)  # for which the estimate holds
        self._solved = False  # whether the sags were found for that pose, or for an earlier one

    def fill(self, action: list[float], observation: list[float]) -> list[float]:
        """The action with its unknown setpoints estimated, and NaN where they cannot be."""
        if not any(math.isnan(action[column]) for column in self._columns):
            return action
        pose = np.array(observation)[self._readings]
        if np.isnan(pose).any():
            return self._with_estimate(action)
        if np.isnan(self._pose).any():
            self._estimate(action, np.array(observation))
        elif np.abs(pose - self._pose).max() > MOVED:
            self._pose = pose
            self._recent = []
            self._solved = False
        self._recent.append(observation)
        if len(self._recent) == self._steps:
            recent = np.array(self._recent)
            self._recent = []
            poses = recent[:, self._readings]
            tolerance = 3 * poses.std(0) / self._steps**0.5 + 1e-9
            if (np.abs(poses.mean(0) - self._pose) > tolerance).any() or not self._solved:
                self._estimate(action, recent.mean(0))
        return self._with_estimate(action)

    def _with_estimate(self, action: list[float]) -> list[float]:
        estimates = dict(zip(self._columns, (self._pose + self._sags).tolist(), strict=True))
        return [estimates.get(i, x) if math.isnan(x) else x for i, x in enumerate(action)]

    def _estimate(self, action: list[float], observation: Floats) -> None:
        """Step each setpoint against its joint's predicted drift, in ever smaller steps."""
        self._pose = observation[self._readings]
        self._solved = True
        live = self._live
        if self._model is None or live is None or np.isnan(self._with_estimate(action)).any():
            return
        start = self._sags
        step = FIRST_STEP * np.ptp(self._model.action_range, axis=0)[self._columns]
        signs = []
        for _ in range(ITERATIONS):
            held = np.array(self._with_estimate(action))
            live.reset()
            for _ in range(self._model.window + 1):
                live.update(held, observation)
            ahead = live.predict(np.tile(held, (self._model.horizon, 1))).mean.mean(0)
            signs.append(np.sign(ahead[self._readings] - self._pose))
            self._sags = self._sags - step * signs[-1]
            step = step * STEP_DECAY
        # Where the drift never changed its sign, no setpoint was found to balance it.
        self._sags = np.where(np.ptp(signs, axis=0) == 2, self._sags, start)
