"""Runs the equations under NumPy: for a kind that compiling would not speed up, or if it fails."""

from typing import Any

import numpy as np

from psm_ros.core import tree
from psm_ros.core.episode import Floats


class ArrayEngine:
    def __init__(self, weights: Any, state: Any) -> None:
        self._weights = weights
        self.state = state

    def adopt(self, weights: Any) -> None:
        self._weights = weights

    def update(self, action: Floats, observation: Floats) -> None:
        with np.errstate(all="ignore"):  # NaN marks what is missing
            self.state = self._weights.step(self.state, action.copy(), observation.copy())

    def forecast(self, actions: Floats, steps: int) -> Floats:
        each = tree.apply(
            lambda part: np.broadcast_to(part, (*actions.shape[:-1], part.shape[-1])), self.state
        )
        with np.errstate(all="ignore"):
            return np.array(self._weights.forecast(each, actions, steps))
