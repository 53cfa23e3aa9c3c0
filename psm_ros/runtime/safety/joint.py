"""The setpoint that holds a position-controlled joint where it is.

That is neither its measured position, from which a loaded servo would sag again at every stop, nor
its last setpoint, which a moving joint has yet to reach.
"""

import math

import numpy as np

HISTORY = 500  # steps from which the sag is estimated
RECENT_S = 1.5  # a stop lies among the setpoints of this last stretch
NEARBY = 0.1  # rad or m; the sag is taken from poses about this near
SETTLE_S = 1.0  # for a joint to reach a setpoint
MOVED = 0.03  # rad or m; further than this from where it settled, it has another setpoint


class Joint:
    def __init__(self, period_s: float, stale_s: float) -> None:
        self.setpoint = math.nan  # the last that anyone sent
        self._position = math.nan
        self._measured_s = self._told_s = -math.inf
        self._settled = math.nan
        self._topics: set[str] = set()
        self._stale_s = stale_s
        self._recent_steps = max(round(RECENT_S / period_s), 2)
        self._history = np.empty((0, 2))  # a setpoint and a position for each step, oldest first
        self._steps = 0  # since this motion began

    def tell(self, setpoint: float, due_s: float) -> None:
        if setpoint != self.setpoint:
            self.setpoint, self._told_s, self._settled = setpoint, due_s, math.nan

    def measure(self, topic: str, position: float, now_s: float) -> None:
        """Of two arms with the same joint names, it cannot tell which it commands."""
        self._topics.add(topic)
        if len(self._topics) == 1:
            self._position, self._measured_s = position, now_s
        if math.isnan(self._settled) and now_s - self._told_s > SETTLE_S:
            self._settled = self.position(now_s)

    def position(self, now_s: float) -> float:
        """NaN unless it is fresh, and known to be this joint's."""
        known = now_s - self._measured_s <= self._stale_s and len(self._topics) == 1
        return self._position if known else math.nan

    def has_left_setpoint(self, now_s: float) -> bool:
        """Whether something unseen has moved it, such as a goal sent to a controller's action."""
        return abs(self.position(now_s) - self._settled) > MOVED

    def doubt(self) -> None:
        """Take it to have left its setpoint, as a simulator's does on a reset."""
        if math.isfinite(self.setpoint):
            self._settled = math.inf

    def begin_motion(self) -> None:
        self._steps = 0

    def step(self, setpoint: float, now_s: float) -> None:
        """Note the setpoint under which it has reached its present position."""
        if math.isfinite(setpoint + (position := self.position(now_s))):
            self._history = np.vstack([self._history[1 - HISTORY :], [setpoint, position]])
            self._steps += 1

    def hold(self, now_s: float) -> float:
        """Always among the setpoints just sent: a reading only chooses where among them."""
        count = min(self._steps, self._recent_steps)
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
