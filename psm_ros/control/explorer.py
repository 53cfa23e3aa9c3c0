"""Smooth random commands, for recording data to fit."""

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats

MIN_MOVE_STEPS = 4
MAX_MOVE_STEPS = 60
MAX_TRAVEL = 15  # steps at full speed, past which a velocity turns back


class Explorer:
    """Each command eases, on its own, from where it is to one random value after another.

    Those marked as `velocities` tend back to where they started, if they can go both ways.
    """

    def __init__(self, limits: Limits, velocities: ArrayLike = False, seed: int = 0) -> None:
        self._homing = np.asarray(velocities) & (limits.low < 0) & (limits.high > 0)
        self._limits = limits
        self._random = np.random.default_rng(seed)
        self._start, self._end = np.zeros((2, len(limits.low)))  # of each command's move
        self.reset()

    def reset(self) -> None:
        self._steps, self._done, self._travel = np.zeros((3, len(self._start)))

    def act(self, last: Floats) -> Floats:
        low, high, change = self._limits
        self._travel += last * self._homing
        above = self._homing & (self._travel > MAX_TRAVEL * high)
        below = self._homing & (self._travel < MAX_TRAVEL * low)
        must_turn = (above & (self._end > 0)) | (below & (self._end < 0))
        for i in np.flatnonzero((self._done >= self._steps) | must_turn):
            far = self._random.uniform(0 if below[i] else low[i], 0 if above[i] else high[i])
            # Half of the moves are short ones, as a controller's corrections are.
            whole = must_turn[i] or self._random.random() < 0.5
            share = 1.0 if whole else self._random.uniform(0, 0.3)
            self._start[i] = last[i]
            self._end[i] = np.clip(last[i] + share * (far - last[i]), low[i], high[i])
            slowness = self._random.random() * ~must_turn[i]
            steps = MIN_MOVE_STEPS * (MAX_MOVE_STEPS / MIN_MOVE_STEPS) ** slowness * share**0.5
            least = np.pi / 2 * abs(self._end[i] - last[i]) / (change[i] + 1e-300)
            self._steps[i] = np.ceil(max(steps, least, 2))
            self._done[i] = 0
        self._done += 1
        progress = np.sin(np.pi / 2 * self._done / self._steps) ** 2
        return self._start + (self._end - self._start) * progress
