"""Sampling model-predictive control (MPPI): the search for a plan, given what it should achieve.

Each step draws plans around the last one, predicts each with the live filter, and averages them by
exp(-cost / temperature). A prediction is costly, so there are few, and they are drawn where they
count: around a Gauss-Newton step, with the inverse of its Hessian as their covariance.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from psm_ros.control.influence import Allocation
from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats, Integers
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.numerics.ops import vec

FINITE_STEP = 0.05  # of a command's range; enough to feel through backlash and friction
KNOTS = (0, 0.11, 0.33, 0.66, 1)  # of the horizon; between them a change to the plan is linear
SLOPE_UPDATE_RATE = 0.3  # the weight of a new measurement of a slope
SLOPES_PER_STEP = 2  # that are measured anew
# The costs of a command's first and second differences, and of changing the plan, against its
# typical effect. Without the second a plan chatters, and no recording shows what that does.
EFFORT = 0.3
ROUGHNESS = 8.0
DAMPING = 0.003
TEMPERATURE = 0.1  # as a share of the gap between the median cost and the least


class Problem(NamedTuple):
    """What one step's plan should achieve."""

    reference: Floats  # (horizon, readings)
    scale: Floats  # of each error, which is 0 where any value will do
    max_error: Floats  # the most of each reading's error that one step tries to remove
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
        self.per_span = 1 / np.where(high > low, high - low, np.inf)
        knots = np.unique(np.round(np.multiply(KNOTS, model.horizon - 1)))
        ramps = [np.interp(np.arange(model.horizon), knots, row) for row in np.eye(len(knots))]
        # The directions in which a plan is changed: (knots·commands, horizon, commands).
        basis = np.kron(ramps, np.eye(len(low))).astype(float)
        self._basis = basis.reshape(-1, model.horizon, len(low))
        self._slopes = np.zeros((model.horizon, len(model.weights.units.mean), len(self._basis)))
        self._next_direction = 0  # whose slope is to be measured
        self._cost_unit = 1.0  # the mean square of the scaled slopes
        self._recent = np.zeros((2, len(low)))  # the last two commands
        self.plan: Floats | None = None  # the last one; None starts afresh

    def search(self, problem: Problem, last: Floats) -> Floats:
        """The plan for the steps after the command `last`. NaN if the model breaks down."""
        fresh = self.plan is None
        self._recent = np.array([last if fresh else self._recent[1], last])
        previous = np.tile(last, (len(problem.reference), 1)) if self.plan is None else self.plan
        free = problem.allocation.free
        shifted = np.concatenate([previous[1:], previous[-1:]])
        nominal = problem.limits.along(np.where(free, shifted, problem.home), last)
        columns = np.flatnonzero(np.resize(free, len(self._basis)))
        predicted = self._measure_slopes(nominal, None if fresh else columns)

        # Against an error that the rate limits cannot remove, any side effect would seem cheap.
        errors = (predicted - problem.reference).clip(-problem.max_error, problem.max_error)
        problem = problem._replace(reference=predicted - errors)

        basis = self._basis[columns]
        slopes = (self._slopes[..., columns] * problem.scale[..., None]).reshape(-1, len(basis))
        self._cost_unit = np.square(slopes).sum() / np.square(basis).sum() + 1e-200
        changes = _penalties(basis, np.zeros(1), np.zeros(1), problem.allocation.null_space).T
        errors = (errors * problem.scale).ravel()
        draws = self._draw(
            slopes.T @ slopes / self._cost_unit + changes.T @ changes,
            slopes.T @ errors / self._cost_unit + changes.T @ self._penalties(nominal, problem),
        )
        plans = problem.limits.along(nominal + np.tensordot(draws, basis, 1) * self._span, last)
        if not np.isfinite(plans).all():
            return np.full_like(nominal, np.nan)
        outcomes = np.concatenate([predicted[None], self._live.predict(plans).mean])
        plans = np.concatenate([nominal[None], plans])
        costs = self.costs(plans, outcomes - problem.reference, problem)
        costs -= costs.min()
        weights = np.exp(-costs / (TEMPERATURE * np.median(costs) + 1e-200))
        # An average of equal numbers can differ from them by rounding.
        return np.where(free, np.average(plans, 0, weights), nominal)

    def costs(self, plans: Floats, errors: Floats, problem: Problem) -> Floats:
        """The cost of each plan, given its (plans, horizon, readings) errors."""
        tracking = np.square(problem.scale * errors).sum((1, 2)) / self._cost_unit
        return tracking + np.square(self._penalties(plans, problem)).sum(1)

    def _penalties(self, plans: Floats, problem: Problem) -> Floats:
        plans, recent, home = (x * self.per_span for x in (plans, self._recent, problem.home))
        return _penalties(plans, recent, home, problem.allocation.null_space)

    def _draw(self, hessian: Floats, gradient: Floats) -> Floats:
        """Changes to the plan. Their noise costs about as much as the step is expected to gain."""
        lower = np.linalg.cholesky(hessian + DAMPING * np.eye(len(hessian)))
        step = -solve_triangular(lower, gradient, lower=True, check_finite=False)
        noise = self._random.standard_normal((self._pairs, len(step))) * np.sqrt(np.mean(step**2))
        whitened = np.vstack([step, step / 2, step + noise, step - noise])
        return solve_triangular(lower.T, whitened.T, check_finite=False).T

    def _measure_slopes(self, plan: Floats, among: Integers | None) -> Floats:
        """Update the next few slopes `among` these, or all. Returns the plan's prediction."""
        columns: Integers = np.arange(len(self._basis))
        if among is not None:
            columns = among[(self._next_direction + np.arange(SLOPES_PER_STEP)) % len(among)]
            self._next_direction += SLOPES_PER_STEP
        directions = self._basis[columns] * self._span
        inward = (directions * (plan - self._middle)).sum((1, 2)) < 0
        sizes = np.where(inward, FINITE_STEP, -FINITE_STEP)
        perturbed = plan + sizes[:, None, None] * directions
        outcomes = self._live.predict(np.concatenate([plan[None], perturbed])).mean
        changes = outcomes[1:] - outcomes[0]
        slopes = np.where(np.isfinite(changes), changes, 0).transpose(1, 2, 0) / sizes
        rate = 1.0 if among is None else SLOPE_UPDATE_RATE
        self._slopes[..., columns] += rate * (slopes - self._slopes[..., columns])
        return outcomes[0]


def _penalties(plans: Floats, recent: Floats, home: Floats, null_space: Floats) -> Floats:
    """Residuals whose squares are the cost of a plan's changes, and of its useless motion."""
    before = np.full((*plans.shape[:-2], 2, plans.shape[-1]), recent)
    steps = np.diff(np.concatenate([before, plans], -2), axis=-2)
    effort = EFFORT**0.5 * steps[..., 1:, :]
    roughness = ROUGHNESS**0.5 * np.diff(steps, axis=-2)
    return vec(np.concatenate([effort, roughness, (plans - home) @ null_space.T], -1))
