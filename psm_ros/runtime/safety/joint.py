"""The setpoint that holds a position-controlled joint where it is.

That is neither its measured position, from which a loaded servo would sag again at every stop, nor
its last setpoint, which a moving joint has yet to reach.
"""

import math
from dataclasses import dataclass

import numpy as np

HISTORY = 500  # steps from which the sag is estimated
RECENT_S = 1.5  # a stop lies among the setpoints of this last stretch
NEARBY = 0.1  # rad or m; the sag is taken from poses about this near
SETTLE_S = 1.0  # for a joint to reach a setpoint
MOVED = 0.03  # rad or m; further than this from where it settled, it has another setpoint


@dataclass(eq=False)
class Joint:
    period_s: float
    stale_s: float  # the age past which a reading is not used
    column: int | None = None  # of the model's action, or None if it is only held
    reading: str = ""  # the field that measures it, if one is known to

    def __post_init__(self) -> None:
        self.setpoint = math.nan  # the last that anyone sent
        self.motion_steps = 0  # since this motion began
        self._position = self._settled = math.nan  # now, and once it had reached the setpoint
        self._measured_s = self._commanded_s = -math.inf
        self._topics: set[str] = set()
        self._history = np.empty((0, 2))  # a setpoint and a position for each step, oldest first

    def command(self, setpoint: float, due_s: float) -> None:
        if setpoint != self.setpoint:
            self.setpoint = setpoint
            self._commanded_s = due_s
            self._settled = math.nan

    def measure(self, topic: str, position: float, now_s: float) -> None:
        """If two topics report this joint, as two like arms do, neither is trusted."""
        self._topics.add(topic)
        if len(self._topics) == 1:
            self._position = position
            self._measured_s = now_s
        if math.isnan(self._settled) and now_s - self._commanded_s > SETTLE_S:
            self._settled = self.position(now_s)

    def position(self, now_s: float) -> float:
        """NaN unless it is fresh, and known to be this joint's."""
        known = now_s - self._measured_s <= self.stale_s and len(self._topics) == 1
        return self._position if known else math.nan

    def has_left_setpoint(self, now_s: float) -> bool:
        """Whether something unseen has moved it, such as a goal sent to a controller's action."""
        return abs(self.position(now_s) - self._settled) > MOVED

    def distrust_setpoint(self) -> None:
        """Take it to have left its setpoint, as a simulator's does on a reset."""
        if math.isfinite(self.setpoint):
            self._settled = math.inf

    def step(self, setpoint: float, now_s: float) -> None:
        """Note the setpoint under which it has reached its present position."""
        position = self.position(now_s)
        if math.isfinite(setpoint + position):
            self._history = np.vstack([self._history[1 - HISTORY :], [setpoint, position]])
            self.motion_steps += 1

    def hold(self, now_s: float) -> float:
        """The setpoint to stop at. It is among those just sent: a reading only chooses where."""
        count = min(self.motion_steps, max(round(RECENT_S / self.period_s), 2))
        if not count or math.isnan(self.position(now_s)):
            return self.setpoint
        recent = np.append(self._history[-count:, 0], self.setpoint)
        if not np.ptp(recent):
            return self.setpoint
        return float(np.clip(self._position + self._sag(), recent.min(), recent.max()))

    def _sag(self) -> float:
        """setpoint - position = sag + slope · distance + lag · speed, fitted to nearby poses."""
        setpoints, positions = self._history.T
        if len(positions) < 5:
            return setpoints[0] - positions[0]
        distance = (positions[2:-2] - self._position) / NEARBY
        speed = (positions[4:] - positions[:-4]) / NEARBY
        inputs = np.column_stack([np.ones_like(speed), distance, speed])
        weighted = inputs.T / (1 + distance**2)
        gram = weighted @ inputs + np.diag([1e-9, 1.0, 1e-2])
        return float(np.linalg.solve(gram, weighted @ (setpoints - positions)[2:-2])[0])
