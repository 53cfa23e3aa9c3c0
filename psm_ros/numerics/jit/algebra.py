"""The kernels of linear algebra, which numba compiles in place of the operations of their names.

At the sizes of one filter step, plain loops beat BLAS and LAPACK calls, and start no threads.
"""

import numpy as np

from psm_ros.numerics.jit.blocks import Block, copy, window
from psm_ros.numerics.jit.scratch import empty, zeros
from psm_ros.numerics.jit.vectors import TILE_ROWS, add_scaled, tile_of_1, tile_of_4, tile_of_8


def vecmat(x: Block, matrix: Block) -> Block:
    """Eight rows at a time, so that the result is seldom loaded and stored."""
    rows, columns = matrix.shape
    out = zeros(columns, matrix)
    for i in range(0, rows - 7, 8):
        a, b, c, d = x[i], x[i + 1], x[i + 2], x[i + 3]
        e, f, g, h = x[i + 4], x[i + 5], x[i + 6], x[i + 7]
        m = window(matrix, i * columns, (8, columns))
        for j in range(columns):
            low = a * m[0][j] + b * m[1][j] + c * m[2][j] + d * m[3][j]
            out[j] += low + (e * m[4][j] + f * m[5][j] + g * m[6][j] + h * m[7][j])
    for i in range(rows - rows % 8, rows):
        add_scaled(out, x[i], matrix[i])
    return out


def matvec(matrix: Block, x: Block) -> Block:
    """Four rows at a time, which share the loads of x."""
    rows, columns = matrix.shape
    out = zeros(rows, matrix)
    for i in range(0, rows - 3, 4):
        a, b, c, d = out[i], out[i + 1], out[i + 2], out[i + 3]
        m = window(matrix, i * columns, (4, columns))
        for j in range(columns):
            a += m[0][j] * x[j]
            b += m[1][j] * x[j]
            c += m[2][j] * x[j]
            d += m[3][j] * x[j]
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d
    for i in range(rows - rows % 4, rows):
        a = out[i]
        for j in range(columns):
            a += matrix[i][j] * x[j]
        out[i] = a
    return out


def matmul(left: Block, right: Block) -> Block:
    """A tile at a time. The last tile of a row overlaps the one before it."""
    rows = len(left)
    columns = right.shape[1]
    out = window(empty(rows * columns, left), 0, (rows, columns))
    for i in range(0, rows, TILE_ROWS):
        if columns >= 8:
            for j in range(0, columns, 8):
                tile_of_8(out, left, right, i, min(j, columns - 8))
        elif columns >= 4:
            for j in range(0, columns, 4):
                tile_of_4(out, left, right, i, min(j, columns - 4))
        else:
            for j in range(columns):
                tile_of_1(out, left, right, i, j)
    return out


def transpose(matrix: Block) -> Block:
    rows, columns = matrix.shape
    out = window(empty(rows * columns, matrix), 0, (columns, rows))
    for j in range(columns):
        for i in range(rows):
            out[j][i] = matrix[i][j]
    return out


def diagonal(matrix: Block) -> Block:
    out = empty(len(matrix), matrix)
    for i in range(len(matrix)):
        out[i] = matrix[i][i]
    return out


def add_diagonal(matrix: Block, x: Block) -> Block:
    entries = empty(len(x) * len(x), matrix)
    copy(entries, window(matrix, 0, entries.shape))
    for i in range(len(x)):
        entries[i * (len(x) + 1)] += x[i]
    return window(entries, 0, matrix.shape)


def inverse(matrix: Block) -> Block:
    """Gauss-Jordan elimination in place, which needs no pivoting on a positive definite matrix."""
    size = len(matrix)
    entries = empty(size * size, matrix)
    copy(entries, window(matrix, 0, entries.shape))
    out = window(entries, 0, matrix.shape)
    for i in range(size):
        pivot = out[i]
        reciprocal = 1 / pivot[i]
        pivot[i] = 1
        for j in range(size):
            pivot[j] *= reciprocal
        for k in range(size):
            if k != i:
                factor = out[k][i]
                out[k][i] = 0
                add_scaled(out[k], -factor, pivot)
    return out


def ridge_solve(matrix: Block, x: Block, ridge: Block) -> Block:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite system."""
    size = len(x)
    normal = window(zeros(size * size, x), 0, (size, size))
    out = zeros(size, x)
    for i in range(size):
        normal[i][i] = ridge[0]
    for k in range(size):
        add_scaled(out, x[k], matrix[k])
        for i in range(size):
            add_scaled(normal[i], matrix[k][i], matrix[k])
    for i in range(size):
        pivot = normal[i]
        reciprocal = np.float32(1) / normal[i][i]
        for k in range(size):
            if k != i:
                row = normal[k]
                factor = row[i] * reciprocal
                out[k] -= factor * out[i]
                add_scaled(row, -factor, pivot)
    for i in range(size):
        out[i] /= normal[i][i]
    return out
