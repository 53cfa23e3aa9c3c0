"""Stands in for position setpoints that nobody has published since the filter started.

An arm that has just been switched on holds a setpoint that never appears on its topic. Under load
that is not its measured position. It is the one under which the model expects it to stay still.
"""

import math
from typing import Any

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Spec
from psm_ros.data.messages.quantities import position_field
from psm_ros.models.model import Model
from psm_ros.models.registry import LAYOUTS
from psm_ros.training.settings import WINDOW

STILL_S, STILL_STEPS = 0.3, 5  # of readings that are averaged for an estimate; whichever is longer
MOVED = 0.01  # rad or m, past which the estimate follows the joint
# The search's first step as a share of the command's range, its shrinking, and its length.
FIRST_STEP, SHRINK, TRIALS = 0.08, 0.75, 25


class ColdStart:
    def __init__(self, model: Any, spec: Spec) -> None:
        """`model` may also be a policy, for which the recordings' mean sag has to serve."""
        readings = [field for sensor in spec.observations for field in sensor.fields]
        entries = [(command, name) for command in spec.actions for name in command.fields]
        pairs = [
            (column, readings.index(field), command.sags.get(name, 0.0))
            for column, (command, name) in enumerate(entries)
            if readings.count(field := position_field(command, name)) == 1
        ]
        self._columns = [pair[0] for pair in pairs]
        self._readings = [pair[1] for pair in pairs]
        self._sags = np.array([pair[2] for pair in pairs])
        compiled = isinstance(model, Model) and model.kind in LAYOUTS
        self._model = model if compiled and LAYOUTS[model.kind].engine == "numba" else None
        self._steps = max(round(STILL_S / spec.period_s), STILL_STEPS)
        self._recent: list[list[float]] = []
        self._pose = np.full(len(pairs), np.nan)  # for which the estimate holds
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
            self._pose, self._recent, self._solved = pose, [], False
        self._recent.append(observation)
        if len(self._recent) == self._steps:
            recent, self._recent = np.array(self._recent), []
            poses = recent[:, self._readings]
            doubt = 3 * poses.std(0) / self._steps**0.5 + 1e-9
            if (np.abs(poses.mean(0) - self._pose) > doubt).any() or not self._solved:
                self._estimate(action, recent.mean(0))
        return self._with_estimate(action)

    def _with_estimate(self, action: list[float]) -> list[float]:
        filled = action.copy()
        for column, setpoint in zip(self._columns, (self._pose + self._sags).tolist(), strict=True):
            if math.isnan(filled[column]):
                filled[column] = setpoint
        return filled

    def _estimate(self, action: list[float], observation: Floats) -> None:
        """Step each setpoint against its joint's predicted drift, in ever smaller steps."""
        self._pose = observation[self._readings]
        self._solved = True
        if self._model is None or np.isnan(self._with_estimate(action)).any():
            return
        live, start = self._model.filter(), self._sags
        step = FIRST_STEP * np.ptp(self._model.action_range, axis=0)[self._columns]
        signs = []
        for _ in range(TRIALS):
            held = np.array(self._with_estimate(action))
            live.reset()
            for _ in range(WINDOW + 1):
                live.update(held, observation)
            ahead = live.predict(np.tile(held, (self._model.horizon, 1))).mean.mean(0)
            signs.append(np.sign(ahead[self._readings] - self._pose))
            self._sags = self._sags - step * signs[-1]
            step = step * SHRINK
        # Where the drift never changed its sign, no setpoint was found to balance it.
        self._sags = np.where(np.ptp(signs, axis=0) == 2, self._sags, start)
