import ctypes

import numpy as np
import pytest
import torch
from numba import njit, typeof

from psm_ros.numerics import ops
from psm_ros.numerics.jit import native
from psm_ros.numerics.jit.blocks import copy, unpacker
from psm_ros.numerics.jit.entry_points import register_equations
from psm_ros.numerics.jit.scratch import release
from psm_ros.numerics.regression import nested_ridge, principal_axes

RANDOM = np.random.default_rng(0)


def compiled(function, like, *inputs):
    """Its result, which has the size and type of `like`."""
    inner, out = ops.equation(function), np.empty_like(like)

    register_equations()

    unpack = unpacker(typeof((out, inputs)))

    @njit
    def call(address):
        release()
        out, inputs = unpack(address)
        copy(out, inner(*inputs))

    call(ctypes.addressof(words := native._packed((out, inputs))))
    del words
    return out


def test_compiled_cosine_and_tanh_are_accurate():
    x = np.linspace(-30, 30, 20001, dtype=np.float32)
    both = compiled(lambda x: ops.join(ops.cos(x), ops.tanh(x)), np.tile(x, 2), x).reshape(2, -1)
    np.testing.assert_allclose(both[0], np.cos(x.astype(float)), atol=4e-6)
    np.testing.assert_allclose(both[1], np.tanh(x.astype(float)), atol=5e-7)


def algebra(matrix, x, ridge):
    square = ops.matmul(matrix, matrix)
    parts = ops.vecmat(x, square), ops.matvec(matrix, 2 - x * ridge), x[:3] / 4
    return ops.join(ops.ridge_solve(matrix, x, ridge), *parts)


@pytest.mark.parametrize("size", [3, 16, 37])
def test_every_route_gives_the_same_algebra(size):
    m, x = (RANDOM.normal(0, 0.3, shape).astype("f4") for shape in ((size, size), size))
    inputs, solved = (
        (m, x, np.float32([0.3])),
        np.linalg.solve(m.T @ m + 0.3 * np.eye(size), m.T @ x),
    )
    expected = np.concatenate([solved, x @ m @ m, m @ (2 - 0.3 * x), x[:3] / 4]).astype("f4")
    np.testing.assert_allclose(compiled(algebra, expected, *inputs), expected, atol=1e-4)
    np.testing.assert_allclose(algebra(*inputs), expected, atol=1e-4)
    np.testing.assert_allclose(algebra(*map(torch.tensor, inputs)), expected, atol=1e-4)


def matrices(left, right, x):
    product = ops.matmul(left, right)
    square = ops.add_diagonal(ops.matmul(ops.transpose(product), product), x)
    return ops.join(ops.vec(ops.first_rows(product, 1)), ops.diagonal(ops.inverse(square)))


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 3), (5, 2, 7), (9, 4, 8), (6, 32, 21)])
def test_every_route_gives_the_same_matrices(shape):
    left, right = RANDOM.normal(size=shape[:2]), RANDOM.normal(size=shape[1:])
    inputs, product = (left, right, RANDOM.uniform(1, 2, shape[2])), left @ right
    inverted = np.linalg.inv(product.T @ product + np.diag(inputs[2]))
    expected = np.append(product[0], inverted.diagonal())
    np.testing.assert_allclose(compiled(matrices, expected, *inputs), expected)
    np.testing.assert_allclose(matrices(*inputs), expected)
    np.testing.assert_allclose(matrices(*map(torch.tensor, inputs)), expected)


def test_work_past_the_scratch_memory_is_refused():
    x = np.ones(8)
    with pytest.raises(MemoryError):
        compiled(lambda x: ops.tile(x, 10**8), x, x)


def test_nested_ridge_equals_separate_regressions():
    x, y, widths = RANDOM.normal(size=(50, 6)), RANDOM.normal(size=(50, 3)), [2, 4, 6]
    weights = nested_ridge(torch.tensor(x.T @ x), torch.tensor(x.T @ y), 0.5, torch.tensor(widths))
    for target, n in enumerate(widths):
        alone = np.linalg.solve(x[:, :n].T @ x[:, :n] + 0.5 * np.eye(n), x[:, :n].T @ y[:, target])
        np.testing.assert_allclose(weights[:n, target], alone)
        assert not weights[n:, target].any()


def test_principal_axes_keep_the_mean_and_drop_empty_directions():
    samples = torch.tensor(np.c_[np.full(100, 5.0), RANDOM.normal(size=100), np.zeros(100)])
    axes = principal_axes(samples, 3)
    assert len(axes) == 2
    assert abs(axes[0, 0]) > 0.99
