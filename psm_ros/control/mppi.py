"""Sampling model-predictive control (MPPI): the search for a plan, given what it should achieve.

Each step draws plans around the last one, predicts each with the live filter, and averages them by
exp(-cost / temperature). A prediction is dear, so there are few, and they are drawn where they
count: around a Gauss-Newton step, with the inverse of its Hessian as their covariance.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from psm_ros.control.influence import Allocation
from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats, Integers
from psm_ros.models.live import LiveFilter
from psm_ros.models.model import Model
from psm_ros.numerics.ops import vec

NUDGE = 0.05  # of a command's range; enough to feel through backlash and friction
KNOTS = (0, 0.11, 0.33, 0.66, 1)  # of the horizon; between them a change to the plan is linear
FADING = 0.3  # the weight of a new measurement of a slope
NUDGES = 2  # slopes that are measured anew in each step
# The costs of a command's first and second differences, and of changing the plan, against its
# typical effect. Without the second a plan chatters, and no recording shows what that does.
EFFORT, ROUGHNESS, DAMPING = 0.3, 8.0, 0.003
TEMPERATURE = 0.1  # as a share of the gap between the median cost and the least


class Task(NamedTuple):
    """What one step's plan should achieve."""

    reference: Floats  # (horizon, readings)
    scale: Floats  # of each error, which is 0 where any value will do
    stride: Floats  # the most of each reading's error that one step tries to remove
    limits: Limits
    allocation: Allocation
    home: Floats  # where commands stay unless they are needed


class Mppi:
    def __init__(self, model: Model, live: LiveFilter, samples: int, seed: int) -> None:
        low, high = model.action_range
        self._live = live
        self._pairs = samples // 2
        self._random = np.random.default_rng(seed)
        self._middle = (low + high) / 2
        self._span = high - low
        self._per_span = 1 / np.where(high > low, high - low, np.inf)
        knots = np.unique(np.round(np.multiply(KNOTS, model.horizon - 1)))
        hats = [np.interp(np.arange(model.horizon), knots, row) for row in np.eye(len(knots))]
        # The directions in which a plan is changed: (knots·commands, horizon, commands).
        basis = np.kron(hats, np.eye(len(low))).astype(float)
        self._basis = basis.reshape(-1, model.horizon, len(low))
        self._slopes = np.zeros((model.horizon, len(model.weights.units.mean), len(self._basis)))
        self._turn = 0  # of the next direction to be measured
        self._effect = 1.0  # the mean square of the scaled slopes, which is the unit of cost
        self._recent = np.zeros((2, len(low)))  # the last two commands
        self.plan: Floats | None = None  # the last one; None starts afresh

    def search(self, task: Task, last: Floats) -> Floats:
        """The plan for the steps after the command `last`. NaN if the model breaks down."""
        fresh = self.plan is None
        self._recent = np.array([last if fresh else self._recent[1], last])
        horizon = len(task.reference)
        if self.plan is None:
            shifted = np.tile(last, (horizon, 1))
        else:
            shifted = self.plan[np.arange(1, horizon + 1).clip(max=horizon - 1)]
        nominal = task.limits.along(np.where(task.allocation.free, shifted, task.home), last)
        columns = np.flatnonzero(np.resize(task.allocation.free, len(self._basis)))
        predicted = self._measure_slopes(nominal, None if fresh else columns)

        # Against an error that the rate limits cannot remove, any side effect would seem cheap.
        errors = (predicted - task.reference).clip(-task.stride, task.stride)
        task = task._replace(reference=predicted - errors)

        basis = self._basis[columns]
        slopes = (self._slopes[..., columns] * task.scale[..., None]).reshape(-1, len(basis))
        self._effect = np.square(slopes).sum() / np.square(basis).sum() + 1e-200
        changes = _penalties(
            basis, np.zeros_like(self._recent), np.zeros_like(last), task.allocation.spare
        ).T
        errors = (errors * task.scale).ravel()
        draws = self._draw(
            slopes.T @ slopes / self._effect + changes.T @ changes,
            slopes.T @ errors / self._effect + changes.T @ self._penalties(nominal, task),
        )
        plans = task.limits.along(nominal + np.tensordot(draws, basis, 1) * self._span, last)
        if not np.isfinite(plans).all():
            return np.full_like(nominal, np.nan)
        outcomes = np.concatenate([predicted[None], self._live.predict(plans).mean])
        plans = np.concatenate([nominal[None], plans])
        costs = self.costs(plans, outcomes - task.reference, task)
        costs -= costs.min()
        votes = np.exp(-costs / (TEMPERATURE * np.median(costs) + 1e-200))
        # An average of equal numbers can differ from them by rounding.
        return np.where(task.allocation.free, np.average(plans, 0, votes), nominal)

    def costs(self, plans: Floats, errors: Floats, task: Task) -> Floats:
        """Of each plan, given its (plans, horizon, readings) errors."""
        missing = np.square(task.scale * errors).sum((1, 2)) / self._effect
        return missing + np.square(self._penalties(plans, task)).sum(1)

    def _penalties(self, plans: Floats, task: Task) -> Floats:
        unit = self._per_span
        return _penalties(
            plans * unit, self._recent * unit, task.home * unit, task.allocation.spare
        )

    def _draw(self, hessian: Floats, gradient: Floats) -> Floats:
        """Changes to the plan. Their noise costs about as much as the step is expected to gain."""
        lower = np.linalg.cholesky(hessian + DAMPING * np.eye(len(hessian)))
        step = -solve_triangular(lower, gradient, lower=True, check_finite=False)
        noise = self._random.standard_normal((self._pairs, len(step))) * np.sqrt(np.mean(step**2))
        whitened = np.vstack([step, step / 2, step + noise, step - noise])
        return solve_triangular(lower.T, whitened.T, check_finite=False).T

    def _measure_slopes(self, plan: Floats, among: Integers | None) -> Floats:
        """Along the next few directions `among` these, or along all. Returns the prediction."""
        columns: Integers
        if among is None:
            columns, weight = np.arange(len(self._basis)), 1.0
        else:
            columns, weight = among[(self._turn + np.arange(NUDGES)) % len(among)], FADING
            self._turn += NUDGES
        directions = self._basis[columns] * self._span
        nudges = np.where((directions * (plan - self._middle)).sum((1, 2)) < 0, NUDGE, -NUDGE)
        nudged = plan + nudges[:, None, None] * directions
        outcomes = self._live.predict(np.concatenate([plan[None], nudged])).mean
        changes = np.nan_to_num(outcomes[1:] - outcomes[0], posinf=0, neginf=0)
        slopes = np.moveaxis(changes, 0, -1) / nudges
        self._slopes[..., columns] += weight * (slopes - self._slopes[..., columns])
        return outcomes[0]


def _penalties(plans: Floats, recent: Floats, home: Floats, spare: Floats) -> Floats:
    """Residuals whose squares are the cost of a plan's changes, and of its useless motion."""
    before = np.broadcast_to(recent, (*plans.shape[:-2], *recent.shape))
    steps = np.diff(np.concatenate([before, plans], -2), axis=-2)
    parts = (
        EFFORT**0.5 * steps[..., 1:, :],
        ROUGHNESS**0.5 * np.diff(steps, axis=-2),
        (plans - home) @ spare.T,
    )
    return vec(np.concatenate(parts, -1))
