"""Runs a model's equations on one CPU core, compiled by numba."""

import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import typeof
from numba.typed import List

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.recursion import forecast, step
from psm_ros.models.state import State, Weights
from psm_ros.numerics.jit.blocks import borrowed, copy
from psm_ros.numerics.jit.cache import cached_njit
from psm_ros.numerics.jit.scratch import aligned, release


def _entry_points(revision: int) -> tuple[Any, Any, Any]:
    """numba's cache notices edits to this file only, but its key includes closure variables."""

    def pack(weights: Weights, state: State) -> Any:
        """One object to pass on each call, where unpacking dozens of arrays takes microseconds."""
        _ = revision
        packed = List()
        packed.append(borrowed((weights, state)))
        return packed

    def advance(packed: Any, action: Floats, observation: Floats) -> int:
        release()
        weights, state = packed[0]
        new = step(weights, state, *borrowed((action, observation)))
        copy(state.belief, new.belief)
        copy(state.targets, new.targets)
        for i in range(len(state) - 2):
            copy(state[2:][i], new[2:][i])
        return revision

    def predict(packed: Any, plans: Floats, steps: int, out: Floats) -> int:
        (weights, state), (rows, found) = packed[0], borrowed((plans, out))
        for k in range(len(rows)):
            release()
            mean, std = forecast(weights, state, rows[k], steps)
            copy(found[0][k], mean)
            copy(found[1][k], std)
        return revision

    compiled = partial(cached_njit, no_cfunc_wrapper=True)
    return compiled(pack), compiled(advance), compiled(predict)


def revision(*others: str) -> int:
    """A checksum of the equations' sources, and of these other files in the package."""
    package = Path(__file__).parents[2]
    sources = sorted([*package.glob("models/**/*.py"), *package.glob("numerics/**/*.py")])
    return zlib.crc32(
        b"".join(file.read_bytes() for file in [*sources, *map(package.joinpath, others)])
    )


_pack, _advance, _predict = _entry_points(revision())


class CompiledEngine:
    def __init__(self, weights: Weights, state: State) -> None:
        # `_packed` only borrows these two.
        self._weights, self._state = tree.apply(aligned, weights), tree.apply(aligned, state)
        self._packed = _pack(self._weights, self._state)
        # Types never change, so the dispatcher need not work them out again on every call.
        packed, vector = typeof(self._packed), typeof(state.level)
        self._advance = _advance.compile((packed, vector, vector))
        table, block = vector.copy(ndim=2), vector.copy(ndim=3)
        self._predict = _predict.compile((packed, table, typeof(1), block))
        self._d_o = len(state.level)

    @property
    def state(self) -> State:
        return self._state

    @state.setter
    def state(self, state: State) -> None:
        for ours, new in zip(self._state, state, strict=True):
            ours[:] = new

    def adopt(self, weights: Weights) -> None:
        for ours, new in tree.pairs(self._weights, weights):
            ours[...] = new

    def update(self, action: Floats, observation: Floats) -> None:
        self._advance(self._packed, action, observation)

    def forecast(self, actions: Floats, steps: int) -> Floats:
        plans = actions if actions.ndim == 2 else actions[None]
        out = np.empty((2, len(plans), steps * self._d_o))
        self._predict(self._packed, plans, steps, out)
        return out
