"""What numba compiles in place of the operation of the same name in `ops.py`.

At the sizes of one filter step, plain loops beat BLAS and LAPACK calls, and start no threads.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from psm_ros.numerics.jit.blocks import copy, window
from psm_ros.numerics.jit.scratch import empty

# Taylor series of sin(2πr), highest power first; for |r| ≤ 1/4 it is exact in float32.
_SINE = tuple(
    np.float32((-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1))
    for k in reversed(range(7))
)


def cos(x: Any) -> Any:
    """A polynomial, because calls into libm do not vectorise."""
    out = empty(len(x), x)
    for i in range(len(x)):
        turns = x[i] * np.float32(1 / math.tau)
        r = np.float32(0.25) - abs(turns - np.rint(turns))
        s = r * r
        high = ((_SINE[0] * s + _SINE[1]) * s + _SINE[2]) * s + _SINE[3]
        out[i] = r * (((high * s + _SINE[4]) * s + _SINE[5]) * s + _SINE[6])
    return out


def tanh(x: Any) -> Any:
    """Lambert's continued fraction for tanh(x/2), then the doubling formula. It vectorises."""
    f, out = np.float32, empty(len(x), x)
    for i in range(len(x)):
        h = f(0.5) * min(max(x[i], f(-10)), f(10))
        s = h * h
        top = h * (f(135135) + s * (f(17325) + s * (f(378) + s)))
        bottom = f(135135) + s * (f(62370) + s * (f(3150) + s * f(28)))
        out[i] = f(2) * top * bottom / (top * top + bottom * bottom)
    return out


def _each(function: Any) -> Callable[..., Any]:
    def kernel(x: Any) -> Any:
        out = empty(len(x), x)
        for i in range(len(x)):
            out[i] = function(x[i])
        return out

    return kernel


def _converted(dtype: Any) -> Callable[..., Any]:
    def kernel(x: Any) -> Any:
        out = empty(len(x), dtype)
        for i in range(len(x)):
            out[i] = x[i]
        return out

    return kernel


log = _each(np.log)
exp = _each(np.exp)
sqrt = _each(np.sqrt)
absolute = _each(abs)
single = _converted(np.float32)
double = _converted(np.float64)


def positive(x: Any) -> Any:
    out = empty(len(x), x)
    for i in range(len(x)):
        out[i] = 0 if x[i] < 0 else x[i]
    return out


def total(x: Any) -> Any:
    found = np.float32(0)
    for i in range(len(x)):
        found += x[i]
    return found


def norm(x: Any) -> Any:
    found = np.float32(0)
    for i in range(len(x)):
        found += x[i] * x[i]
    return np.sqrt(found)


def largest(x: Any) -> Any:
    found = x[0]
    for i in range(len(x)):
        found = max(found, x[i])
    return found


def clip(x: Any, limit: float) -> Any:
    out = empty(len(x), x)
    for i in range(len(x)):
        out[i] = min(max(x[i], -limit), limit)
    return out


def within(x: Any, limit: float) -> Any:
    out = empty(len(x), np.bool_)
    for i in range(len(x)):
        out[i] = abs(x[i]) <= limit
    return out


def where(condition: Any, x: Any, y: Any) -> Any:
    """A condition of length one applies to every entry."""
    if len(condition) == 1:
        return x if condition[0] else y
    out = empty(len(x), x)
    for i in range(len(x)):
        a, b = x[i], y[i]
        out[i] = a if condition[i] else b
    return out


def any_false(condition: Any) -> bool:
    found = False
    for i in range(len(condition)):
        found |= not condition[i]
    return found


def join(*parts: Any) -> Any:
    size = 0
    for x in parts:
        size += len(x)
    out, start = empty(size, parts[0]), 0
    for x in parts:
        copy(window(out, start, x.shape), x)
        start += len(x)
    return out


def outer(x: Any, y: Any) -> Any:
    out = empty(len(x) * len(y), x)
    for i in range(len(x)):
        a, row = x[i], window(out, i * len(y), y.shape)
        for j in range(len(y)):
            row[j] = a * y[j]
    return out


def tile(x: Any, times: int) -> Any:
    out = empty(len(x) * times, x)
    for k in range(times):
        copy(window(out, k * len(x), x.shape), x)
    return out


def part(x: Any, start: int, stop: int) -> Any:
    return window(x, start, (min(stop, len(x)) - start,))


def mat(x: Any, rows: int) -> Any:
    return window(x, 0, (rows, len(x) // rows))


def vec(matrix: Any) -> Any:
    return window(matrix, 0, (matrix.shape[0] * matrix.shape[1],))
