"""Sampling model-predictive control (MPPI) on a fitted model.

Each step draws plans around the last one, predicts each with the live filter, and averages them by
exp(-cost / temperature). A prediction is dear, so there are few, and they are drawn where they
count: around a Gauss-Newton step, with the inverse of its Hessian as their covariance.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from psm_ros.control.goals import Aim
from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats, as_floats, as_vector
from psm_ros.core.errors import InputError
from psm_ros.models.live import LiveFilter
from psm_ros.models.model import Model
from psm_ros.numerics.ops import vec

SAMPLES = 12
NUDGE = 0.05  # of a command's range; enough to feel through backlash and friction
KNOTS = (0, 0.11, 0.33, 0.66, 1)  # of the horizon; between them a change to the plan is linear
FADING = 0.3  # the weight of a new measurement of a slope
NUDGES = 2  # slopes that are measured anew in each step
# The costs of a command's first and second differences, and of changing the plan, against its
# typical effect. Without the second a plan chatters, and no recording shows what that does.
EFFORT, ROUGHNESS, DAMPING = 0.3, 8.0, 0.003
TEMPERATURE = 0.1  # as a share of the gap between the median cost and the least


class Planner:
    """Plans for one filter, which it only reads. Call `act` after each of that filter's updates."""

    def __init__(
        self,
        model: Model,
        live: LiveFilter,
        limits: Limits | None = None,
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> None:
        low, high = model.action_range
        if not (high > low).any():
            raise InputError(
                "this model ignores actions: it knows no commands that vary, so it cannot plan"
            )
        one, other = (live.predict(np.tile(end, (model.horizon, 1))).mean for end in (low, high))
        if np.array_equal(one, other):
            raise InputError(
                f"this {model.kind} model ignores actions: it predicts the same for any commands, "
                "so it cannot plan. Fit a kind that reads them, such as rff-psr"
            )
        self.limits = limits or Limits.within(low, high)
        self._live, self._pairs, self._random = live, samples // 2, np.random.default_rng(seed)
        self._middle, self._span = (low + high) / 2, high - low
        self._per_span = 1 / np.where(high > low, high - low, np.inf)
        self._plan = np.tile(self._middle, (model.horizon, 1))
        self._d_o = len(model.weights.units.mean)
        knots = np.unique(np.round(np.multiply(KNOTS, model.horizon - 1)))
        hats = [np.interp(np.arange(model.horizon), knots, row) for row in np.eye(len(knots))]
        self._basis = np.kron(hats, np.eye(len(low))).astype(float).reshape(-1, *self._plan.shape)
        self._changes = _unevenness(self._basis, np.zeros((2, len(low)))).T
        self._before = self._middle  # the command before the last one
        self._slopes = np.zeros((2, model.horizon, self._d_o, len(self._basis)))
        self._column, self._fresh = 0, True

    def reset(self) -> None:
        """Forget the plan, as is needed whenever someone else has been in command."""
        self._fresh = True

    def prepare(self, last: Floats) -> None:
        """Do now the extra work of a first step, which is to measure every slope."""
        self.reset()
        plan = np.tile(last, (len(self._plan), 1))
        self._measure_slopes(plan, self._predict(plan), len(self._basis))

    def act(
        self,
        reference: ArrayLike,
        last_action: ArrayLike,
        weights: ArrayLike | None = None,
        uncertainty: float = 1.0,
    ) -> Floats:
        """The next action. `reference` is an observation, or one a step ahead; NaN is any value."""
        wanted = np.atleast_2d(as_floats(reference, "reference"))
        if wanted.shape[1:] != (self._d_o,) or not len(wanted):
            raise InputError(f"reference must have {self._d_o} columns, not shape {wanted.shape}")
        wanted = wanted[np.arange(len(self._plan)).clip(max=len(wanted) - 1)]
        shares = as_vector(np.ones(self._d_o) if weights is None else weights, self._d_o, "weights")
        last = as_vector(last_action, len(self._span), "last_action")
        return self.pursue(Aim(wanted, shares, uncertainty, self.limits), last)

    def pursue(self, aim: Aim, last: Floats) -> Floats:
        """NaN if the model breaks down."""
        # The standard deviations are further errors, whose reference is zero.
        shares = np.sqrt(aim.weights) * ~np.isnan(aim.reference)
        scale = np.array([shares, aim.uncertainty**0.5 * shares])
        wanted = np.array([np.nan_to_num(aim.reference), np.zeros_like(shares)])
        rows = np.arange(1, len(shares) + 1).clip(max=len(shares) - 1)
        nominal = aim.limits.along(
            np.tile(last, (len(rows), 1)) if self._fresh else self._plan[rows], last
        )
        first = self._predict(nominal)
        self._measure_slopes(nominal, first, NUDGES if self._slopes.any() else len(self._basis))
        slopes = (self._slopes * scale[..., None]).reshape(-1, len(self._basis))
        effect = np.square(slopes[: shares.size]).sum() / np.square(self._basis).sum() + 1e-200

        history = np.array([last if self._fresh else self._before, last]) * self._per_span
        self._before = last

        def moves(plans: Floats) -> Floats:
            return _unevenness(plans * self._per_span, history)

        gradient = slopes.T @ ((first - wanted) * scale).ravel() / effect
        draws = self._draw(
            slopes.T @ slopes / effect + self._changes.T @ self._changes,
            gradient + self._changes.T @ moves(nominal),
        )
        plans = aim.limits.along(nominal + np.tensordot(draws, self._basis, 1) * self._span, last)
        if not np.isfinite(plans).all():
            return np.full_like(last, np.nan)
        predicted = np.concatenate([first[None], self._predict(plans)])
        plans = np.concatenate([nominal[None], plans])
        costs = np.square(scale * (predicted - wanted)).sum((1, 2, 3)) / effect
        costs += np.square(moves(plans)).sum(1)
        costs -= costs.min()
        votes = np.exp(-costs / (TEMPERATURE * np.median(costs) + 1e-200))
        self._plan, self._fresh = (
            np.average(plans, 0, votes),
            not np.isfinite(costs).all(),
        )
        return self._plan[0].copy()

    def _predict(self, plans: Floats) -> Floats:
        """For one plan or for several, the mean and the standard deviation."""
        return np.stack(self._live.predict(plans), -3)

    def _draw(self, hessian: Floats, gradient: Floats) -> Floats:
        """Changes to the plan. Their noise costs about as much as the step is expected to gain."""
        lower = np.linalg.cholesky(hessian + DAMPING * np.eye(len(hessian)))
        step = -solve_triangular(lower, gradient, lower=True, check_finite=False)
        noise = self._random.standard_normal((self._pairs, len(step))) * np.sqrt(np.mean(step**2))
        whitened = np.vstack([step, step / 2, step + noise, step - noise])
        return solve_triangular(lower.T, whitened.T, check_finite=False).T

    def _measure_slopes(self, plan: Floats, predicted: Floats, count: int) -> None:
        """Of the predictions, along each of the next `count` directions in turn."""
        weight = 1 if count >= len(self._basis) else FADING
        columns = (self._column + np.arange(count)) % len(self._basis)
        directions = self._basis[columns] * self._span
        nudges = np.where((directions * (plan - self._middle)).sum((1, 2)) < 0, NUDGE, -NUDGE)
        changes = self._predict(plan + nudges[:, None, None] * directions) - predicted
        slopes = np.moveaxis(np.nan_to_num(changes, posinf=0, neginf=0), 0, -1) / nudges
        self._slopes[..., columns] += weight * (slopes - self._slopes[..., columns])
        self._column = (self._column + count) % len(self._basis)


def _unevenness(plans: Floats, history: Floats) -> Floats:
    """Residuals whose squares are the cost of a plan's changes, after the last two commands."""
    before = np.broadcast_to(history, (*plans.shape[:-2], *history.shape))
    steps = np.diff(np.concatenate([before, plans], -2), axis=-2)
    parts = EFFORT**0.5 * steps[..., 1:, :], ROUGHNESS**0.5 * np.diff(steps, axis=-2)
    return vec(np.concatenate(parts, -2))
