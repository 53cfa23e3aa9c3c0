"""What numba compiles in place of the operation of the same name in `ops.py`.

Those of linear algebra are in `algebra.py`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from psm_ros.numerics.jit.blocks import Block, copy, window
from psm_ros.numerics.jit.pipeline import FAST_MATH
from psm_ros.numerics.jit.scratch import empty

# Taylor series of sin(2πr), highest power first; for |r| ≤ 1/4 it is exact in float32.
_SINE = tuple(
    np.float32((-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1))
    for k in reversed(range(7))
)


@register_jitable(forceinline=True, **FAST_MATH)
def cosine(x: Any) -> Any:
    """A polynomial, because calls into libm do not vectorise."""
    turns = x * np.float32(1 / math.tau)
    r = np.float32(0.25) - abs(turns - np.rint(turns))
    s = r * r
    high = ((_SINE[0] * s + _SINE[1]) * s + _SINE[2]) * s + _SINE[3]
    return r * (((high * s + _SINE[4]) * s + _SINE[5]) * s + _SINE[6])


@register_jitable(forceinline=True, **FAST_MATH)
def hyperbolic_tangent(x: Any) -> Any:
    """Lambert's continued fraction for tanh(x/2), then the doubling formula. It vectorises."""
    f = np.float32
    h = f(0.5) * min(max(x, f(-10)), f(10))
    s = h * h
    top = h * (f(135135) + s * (f(17325) + s * (f(378) + s)))
    bottom = f(135135) + s * (f(62370) + s * (f(3150) + s * f(28)))
    return f(2) * top * bottom / (top * top + bottom * bottom)


def entrywise(function: Callable[[Any], Any], dtype: type | None = None) -> Callable[..., Block]:
    """The kernel that applies `function` to each entry. Its result has x's type, or `dtype`."""

    def kernel(x: Block) -> Block:
        out = empty(len(x), x if dtype is None else dtype)
        for i in range(len(x)):
            out[i] = function(x[i])
        return out

    return kernel


cos = entrywise(cosine)
tanh = entrywise(hyperbolic_tangent)
log = entrywise(np.log)
exp = entrywise(np.exp)
sqrt = entrywise(np.sqrt)
absolute = entrywise(abs)
single = entrywise(np.float32, np.float32)
double = entrywise(np.float64, np.float64)


def positive(x: Block) -> Block:
    out = empty(len(x), x)
    for i in range(len(x)):
        out[i] = 0 if x[i] < 0 else x[i]
    return out


def total(x: Block) -> np.float32:
    found = np.float32(0)
    for i in range(len(x)):
        found += x[i]
    return found


def norm(x: Block) -> np.float32:
    found = np.float32(0)
    for i in range(len(x)):
        found += x[i] * x[i]
    return np.sqrt(found)


def largest(x: Block) -> np.float32:
    found = x[0]
    for i in range(len(x)):
        found = max(found, x[i])
    return found


def clip(x: Block, limit: float) -> Block:
    out = empty(len(x), x)
    for i in range(len(x)):
        out[i] = min(max(x[i], -limit), limit)
    return out


def within(x: Block, limit: float) -> Block:
    out = empty(len(x), np.bool_)
    for i in range(len(x)):
        out[i] = abs(x[i]) <= limit
    return out


def where(condition: Block, x: Block, y: Block) -> Block:
    """A condition of length one applies to every entry."""
    if len(condition) == 1:
        return x if condition[0] else y
    out = empty(len(x), x)
    for i in range(len(x)):
        a = x[i]  # both are loaded, so that the loop vectorises
        b = y[i]
        out[i] = a if condition[i] else b
    return out


def all_of(condition: Block) -> Block:
    found = True
    for i in range(len(condition)):
        found &= condition[i]
    out = empty(1, np.bool_)
    out[0] = found
    return out


def any_false(condition: Block) -> bool:
    found = False
    for i in range(len(condition)):
        found |= not condition[i]
    return found


def join(*parts: Block) -> Block:
    size = 0
    for x in parts:
        size += len(x)
    out = empty(size, parts[0])
    start = 0
    for x in parts:
        copy(window(out, start, x.shape), x)
        start += len(x)
    return out


def outer(x: Block, y: Block) -> Block:
    out = empty(len(x) * len(y), x)
    for i in range(len(x)):
        a = x[i]
        row = window(out, i * len(y), y.shape)
        for j in range(len(y)):
            row[j] = a * y[j]
    return out


def tile(x: Block, times: int) -> Block:
    out = empty(len(x) * times, x)
    for k in range(times):
        copy(window(out, k * len(x), x.shape), x)
    return out


def part(x: Block, start: int, stop: int) -> Block:
    return window(x, start, (min(stop, len(x)) - start,))


def mat(x: Block, rows: int) -> Block:
    return window(x, 0, (rows, len(x) // rows))


def vec(matrix: Block) -> Block:
    return window(matrix, 0, (matrix.shape[0] * matrix.shape[1],))
