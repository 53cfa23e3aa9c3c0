"""A filter's whole state as one vector of finite float64, for NumPy and torch alike."""

from collections.abc import Sequence
from typing import Any

from psm_ros.numerics.ops import Array, double, join, library_of, part, typed_like, where, within

MISSING = 1e30  # stands for a last reading that was NaN or infinite; ONNX casts it to float32


def flattened(states: Sequence[Any]) -> Array:
    """Of named tuples of vectors, end to end."""
    parts = []
    for state in states:
        missing = library_of(state.previous).full_like(state.previous, MISSING)
        previous = where(within(state.previous, MISSING), state.previous, missing)
        parts += [double(one) for one in state._replace(previous=previous)]
    return join(*parts)


def unflattened(flat: Array, initials: Sequence[Any]) -> list[Any]:
    """The inverse, given the initial states. One that has made no steps is its initial one."""
    states = []
    start = 0
    for initial in initials:
        parts = []
        for like in initial:
            parts.append(typed_like(part(flat, start, start + like.shape[-1]), like))
            start += like.shape[-1]
        state = type(initial)(*parts)
        previous = where(within(state.previous, MISSING / 2), state.previous, initial.previous)
        pairs = zip(state._replace(previous=previous), initial, strict=True)
        states.append(type(initial)(*[where(state.steps > 0, one, first) for one, first in pairs]))
    return states
