"""The compiled forms of the operations on matrices. See `kernels.py`."""

from typing import Any

import numpy as np

from psm_ros.numerics.jit.blocks import add_scaled, window
from psm_ros.numerics.jit.scratch import empty


def vecmat(x: Any, matrix: Any) -> Any:
    """Eight rows at a time, so that the result is seldom loaded and stored."""
    rows, columns = matrix.shape
    out = empty(columns, matrix)
    for j in range(columns):
        out[j] = 0
    for i in range(0, rows - 7, 8):
        a, b, c, d, e, f, g, h = (
            x[i],
            x[i + 1],
            x[i + 2],
            x[i + 3],
            x[i + 4],
            x[i + 5],
            x[i + 6],
            x[i + 7],
        )
        m = window(matrix, i * columns, (8, columns))
        for j in range(columns):
            low = a * m[0][j] + b * m[1][j] + c * m[2][j] + d * m[3][j]
            out[j] += low + (e * m[4][j] + f * m[5][j] + g * m[6][j] + h * m[7][j])
    for i in range(rows - rows % 8, rows):
        add_scaled(out, x[i], matrix[i])
    return out


def matvec(matrix: Any, x: Any) -> Any:
    """Four rows at a time, which share the loads of x."""
    rows, columns = matrix.shape
    out = empty(rows, matrix)
    for i in range(rows):
        out[i] = 0
    for i in range(0, rows - 3, 4):
        a, b, c, d = out[i], out[i + 1], out[i + 2], out[i + 3]
        m = window(matrix, i * columns, (4, columns))
        for j in range(columns):
            a, b, c, d = (
                a + m[0][j] * x[j],
                b + m[1][j] * x[j],
                c + m[2][j] * x[j],
                d + m[3][j] * x[j],
            )
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d
    for i in range(rows - rows % 4, rows):
        a, row = out[i], matrix[i]
        for j in range(columns):
            a += row[j] * x[j]
        out[i] = a
    return out


def matmul(left: Any, right: Any) -> Any:
    (rows, inner), columns = left.shape, right.shape[1]
    flat = empty(rows * columns, left)
    for j in range(len(flat)):
        flat[j] = 0
    out = window(flat, 0, (rows, columns))
    for k in range(inner):
        for i in range(rows):
            add_scaled(out[i], left[i][k], right[k])
    return out


def ridge_solve(matrix: Any, x: Any, ridge: Any) -> Any:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite system."""
    size = len(x)
    flat, out = empty(size * size, x), empty(size, x)
    for j in range(len(flat)):
        flat[j] = 0
    normal = window(flat, 0, (size, size))
    for i in range(size):
        normal[i][i], out[i] = ridge[0], 0
    for k in range(size):
        add_scaled(out, x[k], matrix[k])
        for i in range(size):
            add_scaled(normal[i], matrix[k][i], matrix[k])
    for i in range(size):
        pivot, inverse = normal[i], np.float32(1) / normal[i][i]
        for k in range(size):
            if k != i:
                row = normal[k]
                factor = row[i] * inverse
                out[k] -= factor * out[i]
                add_scaled(row, -factor, pivot)
    for i in range(size):
        out[i] /= normal[i][i]
    return out
