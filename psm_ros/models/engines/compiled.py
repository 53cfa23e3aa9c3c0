"""Runs the equations on one CPU core, compiled by numba."""

import time
from typing import Any

import numpy as np

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.engines.arrays import ArrayEngine
from psm_ros.numerics.compiling import if_it_compiles
from psm_ros.numerics.jit.native import Entry, aligned

POLL_S = 0.5


class CompiledEngine:
    """Call `link` before it is used."""

    def __init__(self, weights: Any, state: Any) -> None:
        self._d_o, d_a = weights.widths
        # Compiled code holds the addresses of these, so they are never replaced, but overwritten.
        self._weights = tree.apply(aligned, weights)
        self._state = tree.apply(aligned, state)
        rows = tree.apply(np.atleast_2d, self._state)
        self._action = np.zeros((len(rows.steps), d_a))
        self._observation = np.zeros((len(rows.steps), self._d_o))
        self.entries = [Entry("advance", (self._weights, rows, self._action, self._observation))]
        if hasattr(weights, "forecast"):
            examples = self._action, 1, self._action[None]
            self.entries.append(Entry("predict", (self._weights, rows), examples))

    def link(self) -> "CompiledEngine":
        self._advance = self.entries[0].bound()
        self._predict = self.entries[-1].bound()
        return self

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
        self._action[:] = action
        self._observation[:] = observation
        self._advance()

    def forecast(self, actions: Floats, steps: int) -> Floats:
        plans = np.ascontiguousarray(actions if actions.ndim == 2 else actions[None])
        out = np.empty((2, len(plans), steps * self._d_o))
        self._predict(plans, steps, out)
        return out


class StartingEngine:
    """Runs under NumPy while another process compiles, and then goes on compiled."""

    def __init__(self, weights: Any, compiled: CompiledEngine) -> None:
        self._compiled = compiled
        self._engine: Any = ArrayEngine(weights, tree.apply(np.copy, compiled.state))
        self._due_s = 0.0

    @property
    def is_compiling(self) -> bool:
        return self._due_s < np.inf

    @property
    def state(self) -> Any:
        return self._engine.state

    @state.setter
    def state(self, state: Any) -> None:
        self._engine.state = state

    def adopt(self, weights: Any) -> None:
        self._engine.adopt(weights)
        self._compiled.adopt(weights)

    def update(self, action: Floats, observation: Floats) -> None:
        if time.monotonic() > self._due_s:
            self._due_s = if_it_compiles(self._take_over) or np.inf
        self._engine.update(action, observation)

    def forecast(self, actions: Floats, steps: int) -> Floats:
        return self._engine.forecast(actions, steps)

    def _take_over(self) -> float:
        """Returns when to try again."""
        if not all(entry.is_ready() for entry in self._compiled.entries):
            return time.monotonic() + POLL_S
        self._compiled.link().state = self._engine.state
        self._engine = self._compiled
        return np.inf
