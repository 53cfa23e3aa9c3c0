"""The default filter, against a textbook's and against automatic differentiation."""

import numpy as np
import pytest
import torch
from filterpy.kalman import KalmanFilter
from support.systems import pendulum

from psm_ros import Settings
from psm_ros.core import tree
from psm_ros.core.episode import Episode
from psm_ros.models.filters.rff_psr import gradient
from psm_ros.models.filters.rff_psr.adjoint import FREEDOM
from psm_ros.models.filters.rff_psr.parameters import Moves
from psm_ros.models.filters.rff_psr.start import first_filter
from psm_ros.models.filters.rff_psr.step import innovation_of, prior_of
from psm_ros.models.transition import advance, jacobian
from psm_ros.numerics import compiling
from psm_ros.training.cleaning import standardise
from psm_ros.training.random_features import Rng
from psm_ros.training.scan import all_beliefs, step_rows
from psm_ros.training.timeline import Timeline, to_numpy

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def fold():
    observations, actions = pendulum(600, 0)
    observations += np.random.default_rng(0).normal(0, 0.05, observations.shape)
    observations[[30, 31, 39], [0, 0, 1]] = np.nan
    return Timeline(standardise([Episode(observations, actions)], ())[1], 10, CPU).folds(1)[0]


@pytest.fixture(scope="module")
def linear(fold):
    """Without the drift and the rule for wild errors, the first filter is a plain Kalman filter."""
    weights, _ = first_filter(fold, Settings(), Rng(0, CPU))
    return weights._replace(
        drift_gain=0 * weights.drift_gain, wild_variance=1e9 * weights.wild_variance
    )


def test_it_equals_a_kalman_filter(fold, linear):
    w, n = tree.apply(to_numpy, linear), linear.size
    peer = KalmanFilter(n, 2)
    peer.x, peer.P = np.zeros(n), w.initial[2 * n :].reshape(n, n)
    peer.F, peer.Q = w.transition.linear[:n].T, w.process_noise.reshape(n, n)
    peer.B = np.c_[w.transition.linear[n:].T, w.transition.bias]
    for mean, (_, action, *seen) in zip(
        all_beliefs(linear, fold)[20:120], step_rows(fold)[20:], strict=False
    ):
        np.testing.assert_allclose(mean, peer.x, atol=1e-7)
        peer.predict([action, 1])
        rows = np.eye(2, n) * np.isfinite(seen)[:, None]
        peer.update(np.nan_to_num(seen), np.diag(w.reading_noise), rows)


def test_the_scan_is_the_same_uncompiled(fold, linear, monkeypatch):
    compiled = all_beliefs(linear, fold)
    monkeypatch.setattr(compiling, "_failed", True)
    monkeypatch.setattr(compiling, "_scans", {})
    np.testing.assert_allclose(all_beliefs(linear, fold), compiled, atol=1e-8)


def test_the_jacobian_is_the_derivative(linear):
    rng = Rng(1, CPU)
    model = tree.apply(lambda array: rng.normal(*array.shape), linear.transition)
    state, action = rng.normal(linear.size), rng.normal(1)
    derivative = torch.func.jacrev(lambda x: advance(model, x, action))(state)
    np.testing.assert_allclose(jacobian(model, state, action), derivative.mT, atol=1e-12)


def test_the_quick_sum_over_jacobians_equals_the_plain_one(linear):
    rng, n = Rng(1, CPU), linear.size
    model = tree.apply(lambda array: rng.normal(*array.shape), linear.transition)
    inputs, factors = rng.normal(7, n + 1), rng.normal(7, n * n)
    plain = (jacobian(model, inputs[:, :n], inputs[:, n:]).flatten(1) * factors).sum()
    assert float(gradient._jacobian_products(model, inputs, factors)) == pytest.approx(float(plain))


def test_the_adjoint_gives_the_gradient(fold, linear, monkeypatch):
    """It is exact where the Jacobian does not depend on the state, and the drift has no gain."""
    monkeypatch.setattr(gradient, "STREAMS", 1)
    monkeypatch.setattr(gradient, "WINDOW", 60)
    monkeypatch.setattr(gradient, "STATE_PENALTY", 0)
    monkeypatch.setattr(gradient, "ORIGINS", 1000)
    moves = Moves(linear, all_beliefs(linear, fold)[None])
    streams = gradient.Streams(fold, to_numpy(linear.initial), np.random.default_rng(0))
    streams._fresh[:], streams._starts[:] = False, -60
    streams.backward(moves.filter_at(moves.tensors))

    weights = moves.filter_at(moves.tensors)
    belief, losses, means = weights.initial, [], {}
    for t, row in enumerate(torch.tensor(step_rows(fold)[:60])):
        if t >= 20 + gradient.BURN_IN:
            found = innovation_of(weights, prior_of(weights, belief, row[1:2]), row[2:])
            misfit = (found.error @ found.precision @ found.error / FREEDOM).log1p()
            losses.append(((FREEDOM + 2) * misfit - found.precision.logdet()) / 2)
            means[t] = belief[: weights.size]
        belief = weights.scan_step(belief, row)
    origins = torch.tensor([t for t in means if t in fold.origins(gradient.BURN_IN)])
    ahead = torch.stack([means[int(t)] for t in origins])
    errors = gradient.squared_errors(weights, fold, ahead, origins, 10)
    assert len(origins)
    loss = torch.stack(losses).mean() + errors.log().sum() / 2
    for move, exact in zip(moves.tensors, torch.autograd.grad(loss, moves.tensors), strict=True):
        np.testing.assert_allclose(move.grad, exact, atol=1e-4 * float(exact.abs().max()))
