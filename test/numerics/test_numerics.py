import numpy as np
import torch
from numba import njit

from psm_ros.numerics import ops
from psm_ros.numerics.regression import nested_ridge, principal_axes

RANDOM = np.random.default_rng(0)


def test_compiled_cosine_and_tanh_are_accurate():
    x = np.linspace(-30, 30, 20001, dtype=np.float32)
    cos, tanh = njit(lambda x: (ops.cos(x), ops.squash(x)))(x)
    np.testing.assert_allclose(cos, np.cos(x.astype(float)), atol=4e-6)
    np.testing.assert_allclose(tanh, np.tanh(x.astype(float)), atol=5e-7)


def test_ridge_solve_agrees_with_numpy_under_both_routes():
    matrix, x = RANDOM.normal(size=(7, 7)).astype("f4"), RANDOM.normal(size=7).astype("f4")
    inputs = matrix, x, np.float32([0.3])
    expected = np.linalg.solve(matrix.T @ matrix + 0.3 * np.eye(7), matrix.T @ x)
    compiled = njit(lambda matrix, x, ridge: ops.ridge_solve(matrix, x, ridge))
    np.testing.assert_allclose(compiled(*inputs), expected, atol=1e-4)
    np.testing.assert_allclose(ops.ridge_solve(*map(torch.tensor, inputs)), expected, atol=1e-4)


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
