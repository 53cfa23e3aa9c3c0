"""Runs a model's equations under NumPy, for a kind that compiling would not speed up."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.recursion import forecast, step
from psm_ros.models.state import State, Weights


class ArrayEngine:
    def __init__(self, weights: Weights, state: State) -> None:
        self._weights, self.state = weights, state

    def adopt(self, weights: Weights) -> None:
        self._weights = weights

    def update(self, action: Floats, observation: Floats) -> None:
        with np.errstate(all="ignore"):  # NaN marks what is missing
            self.state = step(self._weights, self.state, action.copy(), observation.copy())

    def forecast(self, actions: Floats, steps: int) -> Floats:
        each = State(*(np.tile(part, (*actions.shape[:-1], 1)) for part in self.state))
        with np.errstate(all="ignore"):
            return np.array(forecast(self._weights, each, actions, steps))
