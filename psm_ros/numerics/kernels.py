"""What numba compiles in place of each operation in `ops.py`.

At the sizes of one filter step, plain loops beat BLAS and LAPACK calls, and start no threads.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

INTERNAL = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Enough freedom to vectorise sums, but not the flags that assume there is no NaN.
_OPTIONS = INTERNAL | {"fastmath": {"reassoc", "contract"}}
# Taylor series of sin(2πr), highest power first; for |r| ≤ 1/4 it is exact in float32.
_SINE = tuple(
    np.float32((-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1))
    for k in reversed(range(7))
)


def compiled_as(kernel: Callable[..., Any]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        overload(function, jit_options=_OPTIONS, strict=False)(lambda *_: kernel)
        return function

    return register


def vecmat(x: Any, matrix: Any) -> Any:
    rows, columns = matrix.shape
    out = np.zeros(columns, matrix.dtype)
    for i in range(0, rows - 3, 4):
        a, b, c, d = x[i], x[i + 1], x[i + 2], x[i + 3]
        p, q, r, s = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        for j in range(columns):
            out[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for i in range(rows - rows % 4, rows):
        a, p = x[i], matrix[i]
        for j in range(columns):
            out[j] += a * p[j]
    return out


def matvec(matrix: Any, x: Any) -> Any:
    out = np.zeros(len(matrix), matrix.dtype)
    for i in range(len(matrix)):
        total, row = out[i], matrix[i]
        for j in range(len(row)):
            total += row[j] * x[j]
        out[i] = total
    return out


def ridge_solve(matrix: Any, x: Any, ridge: Any) -> Any:
    """Gaussian elimination, which needs no pivoting on a positive definite system."""
    size = len(x)
    normal = np.dot(matrix.T, matrix)
    out = np.zeros(size, x.dtype)
    for i in range(size):
        normal[i, i] += ridge[0]
        for j in range(size):
            out[j] += x[i] * matrix[i, j]
    for i in range(size):
        pivot = normal[i]
        for k in range(i + 1, size):
            factor, row = pivot[k] / pivot[i], normal[k]
            out[k] -= factor * out[i]
            for j in range(size):
                row[j] -= factor * pivot[j]
    for i in range(size - 1, -1, -1):
        total = out[i]
        for j in range(i + 1, size):
            total -= normal[i, j] * out[j]
        out[i] = total / normal[i, i]
    return out


def cos(x: Any) -> Any:
    """A polynomial, because calls into libm do not vectorise."""
    out = np.empty_like(x)
    for i in range(len(x)):
        turns = x[i] * np.float32(1 / math.tau)
        r = np.float32(0.25) - abs(turns - np.rint(turns))
        s = r * r
        high = ((_SINE[0] * s + _SINE[1]) * s + _SINE[2]) * s + _SINE[3]
        out[i] = r * (((high * s + _SINE[4]) * s + _SINE[5]) * s + _SINE[6])
    return out


def squash(x: Any) -> Any:
    """Lambert's continued fraction for tanh(x/2), then the doubling formula. It vectorises."""
    f, out = np.float32, np.empty_like(x)
    for i in range(len(x)):
        h = f(0.5) * min(max(x[i], f(-10)), f(10))
        s = h * h
        top = h * (f(135135) + s * (f(17325) + s * (f(378) + s)))
        bottom = f(135135) + s * (f(62370) + s * (f(3150) + s * f(28)))
        out[i] = f(2) * top * bottom / (top * top + bottom * bottom)
    return out


def log(x: Any) -> Any:
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = np.log(x[i])
    return out


def exp(x: Any) -> Any:
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = np.exp(x[i])
    return out


def magnitude(x: Any) -> Any:
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = abs(x[i])
    return out


def positive(x: Any) -> Any:
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = max(x[i], 0)
    return out


def norm(x: Any) -> Any:
    total = np.float32(0)
    for value in x:
        total += value * value
    return np.sqrt(total)


def total(x: Any) -> Any:
    return x.sum()


def largest(x: Any) -> Any:
    found = x[0]
    for value in x:
        found = max(found, value)
    return found


def clip(x: Any, limit: float) -> Any:
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = min(max(x[i], -limit), limit)
    return out


def within(x: Any, limit: float) -> Any:
    out = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        out[i] = abs(x[i]) <= limit
    return out


def where(condition: Any, x: Any, y: Any) -> Any:
    """A condition of length one applies to every entry."""
    out = np.empty_like(x)
    stride = len(condition) > 1
    for i in range(len(x)):
        out[i] = x[i] if condition[i * stride] else y[i]
    return out


def any_false(condition: Any) -> bool:
    found = False
    for value in condition:
        found |= not value
    return found


def join(*parts: Any) -> Any:
    size = 0
    for x in parts:
        size += len(x)
    out, start = np.empty(size, parts[0].dtype), 0
    for x in parts:
        for i in range(len(x)):
            out[np.uint64(start + i)] = x[i]  # unsigned, as a check for negative indices is slow
        start += len(x)
    return out


def outer(x: Any, y: Any) -> Any:
    out = np.empty((len(x), len(y)), x.dtype)
    for i in range(len(x)):
        for j in range(len(y)):
            out[i, j] = x[i] * y[j]
    return out.reshape(out.size)


def tile(x: Any, times: int) -> Any:
    out = np.empty(len(x) * times, x.dtype)
    for k in range(times):
        copy = out[k * len(x) :]
        for i in range(len(x)):
            copy[i] = x[i]
    return out


def part(x: Any, start: int, stop: int) -> Any:
    return x[start:stop]


def mat(x: Any, rows: int) -> Any:
    return x.reshape(rows, len(x) // rows)


def vec(matrix: Any) -> Any:
    return matrix.reshape(matrix.size)


def single(x: Any) -> Any:
    out = np.empty(len(x), np.float32)
    for i in range(len(x)):
        out[i] = x[i]
    return out


def double(x: Any) -> Any:
    out = np.empty(len(x), np.float64)
    for i in range(len(x)):
        out[i] = x[i]
    return out
