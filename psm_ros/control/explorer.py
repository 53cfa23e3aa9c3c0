"""Smooth random commands, for recording data to fit."""

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats

SHORTEST, LONGEST = 4, 60  # steps in one move
REACH = 15  # steps at full speed, past which a velocity turns back


class Explorer:
    """Each command eases, on its own, from where it is to one random value after another.

    Those marked as `velocities` tend back to where they started, if they can go both ways.
    """

    def __init__(self, limits: Limits, velocities: ArrayLike = False, seed: int = 0) -> None:
        self._homing = np.asarray(velocities) & (limits.low < 0) & (limits.high > 0)
        self._travel = np.zeros(len(limits.low))
        self._limits, self._random = limits, np.random.default_rng(seed)
        self._start, self._end, self._steps, self._done = np.zeros((4, len(limits.low)))

    def reset(self) -> None:
        self._done[:], self._steps[:], self._travel[:] = 0, 0, 0

    def act(self, last: Floats) -> Floats:
        (low, high, change), random = self._limits, self._random
        self._travel += last * self._homing
        above, below = self._travel > REACH * high, self._travel < REACH * low
        above, below = above & self._homing, below & self._homing
        astray = (above & (self._end > 0)) | (below & (self._end < 0))
        for index in np.flatnonzero((self._done >= self._steps) | astray):
            far = random.uniform(
                0 if below[index] else low[index], 0 if above[index] else high[index]
            )
            # Half of the moves are short ones, as a controller's corrections are.
            share = 1.0 if astray[index] or random.random() < 0.5 else random.uniform(0, 0.3)
            start = self._start[index] = last[index]
            end = self._end[index] = np.clip(start + share * (far - start), low[index], high[index])
            steps = (
                SHORTEST * (LONGEST / SHORTEST) ** (random.random() * ~astray[index]) * share**0.5
            )
            least = np.pi / 2 * abs(end - start) / (change[index] + 1e-300)
            self._steps[index], self._done[index] = np.ceil(max(steps, least, 2)), 0
        self._done += 1
        return (
            self._start
            + (self._end - self._start) * np.sin(np.pi / 2 * self._done / self._steps) ** 2
        )
