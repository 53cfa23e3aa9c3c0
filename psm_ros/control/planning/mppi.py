"""Sampling model-predictive control (MPPI): the search for a plan, given what it should achieve.

Each step draws plans around the last one, predicts each with the live filter, and averages the best
by exp(-cost / temperature). Some are drawn around a Gauss-Newton step, with the inverse of its
Hessian as their covariance, and those make it precise. The others are smooth changes of every size,
which find what no slope leads to.
"""

from collections.abc import Callable
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from psm_ros.control.limits import Limits
from psm_ros.control.planning.trajectories import Trajectories
from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError

FINITE_STEP = 0.05  # of a command's range; enough to feel through backlash and friction
MOST_SLOPES = 31  # that are measured anew in one step
SLOPE_UPDATE_RATE = 0.3  # the weight of a new measurement of a slope
# The costs of a command's first and second differences, and of changing the plan, against its
# typical effect. Without the second a plan chatters, and no recording shows what that does.
EFFORT = 0.3
ROUGHNESS = 8.0
DAMPING = 0.003
LEAST_UNIT = 1e-3  # of those costs, as a share of the spread of a user's costs
BRIEF = 32  # samples
ELITE = 12  # plans, whose costs set the temperature
TEMPERATURE = 0.1  # as a share of the gap between their median cost and the least
WAVES = 10  # cosines in a smooth change
SIZES = (0.005, 0.6)  # of a smooth change, as a share of the command's range
AFRESH = 0.3  # the share of smooth changes that forget the last plan

type Residuals = Callable[[Trajectories], list[Floats]]  # each (plans, some of the steps)


class Problem(NamedTuple):
    """The cost of a plan is the sum of these, with each residual squared."""

    goal: Residuals
    barriers: Residuals  # as shares of the root of what the goal costs now
    costs: Callable[[Trajectories], Floats]
    null_space: Floats  # orthonormal rows: motions of the commands that serve nothing
    caution: float  # multiplies the costs of the commands' changes


class Space(NamedTuple):
    """Where one step searches."""

    limits: Limits
    free: np.ndarray  # the commands that may move
    home: Floats  # where the others stay
    predict: Callable[[Floats], Trajectories]


class Mppi:
    """Call `prepare` and then `search` in each step, and set `plan` to the one that is taken."""

    def __init__(
        self, recorded: tuple[Floats, Floats], horizon: int, steps: int, samples: int, seed: int
    ) -> None:
        """`recorded` is the range of the commands, and `horizon` the model's own."""
        low, high = recorded
        self.steps = steps
        self.samples = samples
        self._horizon = min(horizon, steps)
        self._random = np.random.default_rng(seed)
        self._middle = (low + high) / 2
        self._span = high - low
        self.per_span = 1 / np.where(high > low, high - low, np.inf)
        knots = [*takewhile(lambda knot: knot < steps - 1, accumulate(range(steps))), steps - 1]
        ramps = [np.interp(np.arange(steps), knots, row) for row in np.eye(len(knots))]
        # The directions in which a plan is changed: (knots·commands, steps, commands).
        self._basis = np.kron(ramps, np.eye(len(low))).astype(float).reshape(-1, steps, len(low))
        self._waves = np.cos(np.pi * np.outer(np.arange(steps) + 0.5, np.arange(WAVES)) / steps)
        self._next_direction = 0  # whose slope is to be measured
        self._recent = np.zeros((2, len(low)))  # the last two commands
        self.plan: Floats | None = None  # the last one; None starts afresh

    def prepare(self, space: Space, last: Floats) -> Trajectories:
        """The last plan, moved on to follow the command `last`, and what it leads to."""
        fresh = self.plan is None
        self._space = space
        self._recent = np.array([last if fresh else self._recent[1], last])
        previous = np.tile(last, (self.steps, 1)) if self.plan is None else self.plan
        shifted = np.concatenate([previous[1:], previous[-1:]])
        nominal = space.limits.along(np.where(space.free, shifted, space.home), last)
        self._columns = np.flatnonzero(np.resize(space.free, len(self._basis)))
        self._nominal = self._measure_slopes(nominal, fresh)
        if fresh:
            self._spread = 0.0  # of the user's costs over smooth changes
        return self._nominal

    def search(self, problem: Problem, is_brief: bool) -> Floats:
        """Two plans: the average of the best that were drawn, and the very best.

        They are NaN if the model breaks down. A brief search leaves most samples to `improve`.
        """
        self._problem = problem
        samples = min(self.samples, BRIEF) if is_brief else self.samples
        nominal = self._nominal.actions[0]
        pairs = max(min(samples, ELITE), samples // 16) // 2
        near = nominal + self._newton_changes(problem, pairs) * self._span
        wide = self._smooth_changes(nominal, max(samples - len(near) - 1, 0))
        # The plans lie side by side in memory, as the predictions do.
        plans = np.concatenate([nominal[..., None], near.transpose(1, 2, 0), wide], -1)
        return self._best_of(plans)

    def improve(self) -> None:
        """Search widely for a better way to go on from the plan's first command."""
        if self.plan is None or self.samples <= BRIEF:
            return
        plans = self._smooth_changes(self.plan, self.samples - BRIEF)
        plans[..., 0] = self.plan
        plans[0] = self.plan[0, :, None]
        best = self._best_of(plans)[1]
        self.plan = best if np.isfinite(best).all() else self.plan

    def _best_of(self, drawn: Floats) -> Floats:
        """`drawn` is (steps, commands, plans)."""
        limits, free, _, predict = self._space
        plans = limits.along(drawn.transpose(2, 0, 1), self._recent[1])
        if not np.isfinite(plans).all():
            return np.full((2, *plans.shape[1:]), np.nan)
        paths = predict(plans)
        own = self._problem.costs(paths)
        costs = self.costs(paths, own)
        if (costs == np.inf).all():
            raise InputError("the costs forbid every plan")
        if len(allowed := own[np.isfinite(own)]):
            self._spread = float(np.median(allowed) - allowed.min())
        best = np.argsort(costs)[:ELITE]
        best = best[np.isfinite(costs[best])] if np.isfinite(costs[best[0]]) else best
        gaps = costs[best] - costs[best[0]]
        weights = np.exp(-gaps / (TEMPERATURE * np.median(gaps) + 1e-200))
        average = np.tensordot(weights / weights.sum(), plans[best], 1)
        # An average of equal numbers can differ from them by rounding.
        return np.array([np.where(free, average, plans[0]), plans[best[0]]])

    def costs(self, paths: Trajectories, own: Floats | None = None) -> Floats:
        """Of each plan, in the goal's units. `own` are the problem's `costs`, if known."""
        problem = self._problem
        penalties = _squares(self._penalties(paths.actions, problem.null_space))
        barriers = self._stake * _squares(problem.barriers(paths))
        own = problem.costs(paths) if own is None else own
        return _squares(problem.goal(paths)) + barriers + own + self.unit * penalties

    def _newton_changes(self, problem: Problem, pairs: int) -> Floats:
        """Their noise costs about as much as the step is expected to gain."""
        basis = self._basis[self._columns]
        nominal = self._nominal
        # The slopes of the costs follow from those of the outputs, with no further prediction.
        moves = np.concatenate([0 * basis[:1], basis]) * (FINITE_STEP / 4)
        effects = np.concatenate([0 * self._slopes[:1], self._slopes[self._columns]])
        actions = nominal.actions + moves * self._span
        values = nominal.values + effects * (FINITE_STEP / 4)
        paths = Trajectories(actions, values, nominal.outputs, nominal.start)
        goal = problem.goal(paths)
        own = problem.costs(paths)
        own = own if np.isfinite(own).all() else np.zeros(len(own))

        soon = [r[:, : -(-r.shape[1] * self._horizon // self.steps)] for r in goal]
        effect = (
            np.sum(_squares([r[1:] - r[0] for r in soon]))
            / np.square(moves[:, : self._horizon]).sum()
        )
        self.unit = (
            max(problem.caution * effect, LEAST_UNIT * (self._spread or np.ptp(own))) + 1e-200
        )
        self._stake = _squares([r[:1] for r in goal]) + self._spread + self.unit

        barriers = [r * self._stake**0.5 for r in problem.barriers(paths)]
        penalties = self._penalties(actions, problem.null_space)
        scaled = [r / self.unit**0.5 for r in goal + barriers] + penalties
        residuals = np.concatenate([r.reshape(len(moves), -1) for r in scaled], 1)
        slopes = (residuals[1:] - residuals[0]) / (FINITE_STEP / 4)
        gradient = slopes @ residuals[0] + (own[1:] - own[0]) / (FINITE_STEP / 2 * self.unit)
        hessian = slopes @ slopes.T
        if not (np.isfinite(hessian).all() and np.isfinite(gradient).all()):
            return np.full_like(basis, np.nan)
        damping = DAMPING + 1e-12 * hessian.trace()
        lower = np.linalg.cholesky(hessian + damping * np.eye(len(hessian)))
        step = -solve_triangular(lower, gradient, lower=True, check_finite=False)
        noise = self._random.standard_normal((pairs, len(step))) * np.sqrt(np.mean(step**2))
        shares = 0.5 ** np.arange(2 + pairs // 3)[:, None]
        whitened = np.vstack([shares * step, step + noise, step - noise])
        return np.tensordot(solve_triangular(lower.T, whitened.T, check_finite=False).T, basis, 1)

    def _smooth_changes(self, nominal: Floats, count: int) -> Floats:
        """Whole plans, as (steps, commands, count)."""
        limits, free, _, _ = self._space
        random = self._random
        spectra = np.arange(1.0, WAVES + 1)[:, None] ** -random.uniform(0, 2, count)
        sizes = SIZES[0] * (SIZES[1] / SIZES[0]) ** random.uniform(0, 1, count)
        afresh = round(AFRESH * count)
        sizes[:afresh] = SIZES[1] * random.uniform(0.2, 1.5, afresh)
        spectra *= sizes / np.linalg.norm(spectra, axis=0)
        noise = random.standard_normal((WAVES, len(free), count)) * spectra[:, None]
        noise *= (free * (limits.high - limits.low))[:, None]
        plans = np.tensordot(self._waves, noise, 1)
        plans[..., afresh:] += nominal[..., None]
        plans[..., :afresh] += np.where(free, (limits.low + limits.high) / 2, nominal)[..., None]
        return plans

    def _penalties(self, plans: Floats, null_space: Floats) -> list[Floats]:
        """Residuals whose squares are the cost of a plan's changes, and of its useless motion."""
        scaled = plans.transpose(1, 2, 0) * self.per_span[:, None]
        recent = (self._recent * self.per_span)[..., None].repeat(len(plans), 2)
        changes = np.diff(scaled, axis=0, prepend=recent)
        found = [EFFORT**0.5 * changes[1:], ROUGHNESS**0.5 * np.diff(changes, axis=0)]
        if len(null_space):
            found.append(null_space @ (scaled - (self._space.home * self.per_span)[:, None]))
        return [residual.reshape(-1, len(plans)).T for residual in found]

    def _measure_slopes(self, plan: Floats, fresh: bool) -> Trajectories:
        """Update as many of the outputs' slopes as there are samples for, and predict the plan."""
        columns: Integers = np.arange(len(self._basis))
        if not fresh:
            count = min(max(self.samples // 6, 2), MOST_SLOPES, len(self._basis))
            columns = self._columns[(self._next_direction + np.arange(count)) % len(self._columns)]
            self._next_direction += count
        directions = self._basis[columns] * self._span
        inward = (directions * (plan - self._middle)).sum((1, 2)) < 0
        sizes = np.where(inward, FINITE_STEP, -FINITE_STEP)[:, None, None]
        paths = self._space.predict(np.concatenate([plan[None], plan + sizes * directions]))
        changes = paths.values[1:] - paths.values[0]
        slopes = np.where(np.isfinite(changes), changes, 0) / sizes
        if fresh:
            self._slopes = slopes
        self._slopes[columns] += SLOPE_UPDATE_RATE * (slopes - self._slopes[columns])
        return Trajectories(plan[None], paths.values[:1], paths.outputs, paths.start)


def _squares(residuals: list[Floats]) -> Floats:
    return sum(np.einsum("pk,pk->p", r, r) for r in residuals)  # type: ignore[return-value]
