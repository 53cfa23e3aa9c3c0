"""Runs the equations on one CPU core, compiled by numba."""

from typing import Any

import numpy as np

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.numerics.jit.entry_points import advance, compiled_for, pack, predict
from psm_ros.numerics.jit.scratch import aligned


class CompiledEngine:
    def __init__(self, weights: Any, state: Any) -> None:
        self._d_o = weights.widths[0]
        # `_packed` only borrows these two, so they are never replaced, but overwritten.
        self._weights = tree.apply(aligned, weights)
        self._state = tree.apply(aligned, state)
        self._packed = compiled_for(pack, self._weights, self._state)(self._weights, self._state)
        self._advance = compiled_for(advance, self._packed, np.zeros(1), np.zeros(1))
        if hasattr(weights, "forecast"):
            plans = np.zeros((1, 1))
            self._predict = compiled_for(predict, self._packed, plans, 1, plans[None])

    @property
    def state(self) -> Any:
        return self._state

    @state.setter
    def state(self, state: Any) -> None:
        for ours, new in zip(self._state, state, strict=True):
            ours[:] = new

    def adopt(self, weights: Any) -> None:
        for ours, new in tree.pairs(self._weights, weights):
            ours[...] = new

    def update(self, action: Floats, observation: Floats) -> None:
        self._advance(self._packed, action, observation)

    def forecast(self, actions: Floats, steps: int) -> Floats:
        plans = actions if actions.ndim == 2 else actions[None]
        out = np.empty((2, len(plans), steps * self._d_o))
        self._predict(self._packed, plans, steps, out)
        return out
