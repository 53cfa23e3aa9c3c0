"""Runs a model's equations on one CPU core, compiled by numba."""

import zlib
from pathlib import Path
from typing import Any

from numba import njit, typeof

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.recursion import State, Weights, forecast, step
from psm_ros.numerics.ops import equation


@equation
def _assign(target: Any, source: Any) -> None:
    for i in range(len(target)):
        target[i] = source[i]


def _entry_points(revision: int) -> tuple[Any, Any]:
    """numba's cache notices edits to this file only, but its key includes closure variables."""

    def advance(weights: Weights, state: State, action: Floats, observation: Floats) -> int:
        new = step(weights, state, action, observation)
        _assign(state.belief, new.belief)
        for i in range(len(state) - 1):
            _assign(state[1:][i], new[1:][i])
        return revision

    def predict(weights: Weights, state: State, actions: Floats, steps: int) -> Floats:
        _ = revision
        return forecast(weights, state, actions, steps)

    compiled = njit(cache=True, error_model="numpy", no_cfunc_wrapper=True)
    return compiled(advance), compiled(predict)


def _revision() -> int:
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("models/*.py"), *package.glob("numerics/*.py")])
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


_advance, _predict = _entry_points(_revision())


class CompiledEngine:
    def __init__(self, weights: Weights, state: State) -> None:
        self._weights = weights
        self.state = tree.apply(lambda array: array.copy(), state)
        # Types never change, so the dispatcher need not work them out again on every call.
        shared, vector = (typeof(weights), typeof(self.state)), typeof(self.state.level)
        self._advance = _advance.compile((*shared, vector, vector))
        self._predict = _predict.compile((*shared, vector, typeof(1)))

    def update(self, action: Floats, observation: Floats) -> None:
        self._advance(self._weights, self.state, action, observation)

    def forecast(self, actions: Floats, steps: int) -> Floats:
        return self._predict(self._weights, self.state, actions, steps)
