"""The planner: chooses commands that bring readings to a reference, and moves nothing else.

`influence` decides which commands the goal needs, and `mppi` searches for their plan. The model's
uncertainty and the bounds on readings have no part in that search. They can only scale its result
back towards standing still, so neither can ever be the cause of a motion.
"""

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.influence import Allocator, Flags, measure_influence
from psm_ros.control.limits import Bounds, Limits, widened
from psm_ros.control.mppi import Mppi, Problem
from psm_ros.core.episode import Floats, as_floats, as_vector
from psm_ros.core.errors import InputError
from psm_ros.data.messages import quantities
from psm_ros.data.messages.quantities import POSITION, VELOCITY
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.results import Prediction

SAMPLES = 12
SHARES = np.array([1.0, 0.6, 0.3, 0.0])[:, None, None]  # to which a plan may be scaled back
BOUNDS_COST = 1e6  # of a reading that is predicted a whole range outside its bounds
MIN_SPEED = 0.2  # of a step at the rate limit; see `Problem.max_error`
DRIFT = 0.004  # rad or m, past which a joint that should be still is brought back
WARM_UP_STEPS = 5  # enough to capture each of a GPU's graphs
UNLEARNED = (
    "the model has not learned what its commands do. {} "
    "Or fit it without those fields, which are then held still."
)


class Planner:
    """Plans for one filter, which it only reads. Call `act` after each of that filter's updates.

    `velocities` marks the commands that are at rest at zero, by default as the model's spec says.
    Any other is at rest where it is.
    """

    def __init__(
        self,
        model: Model,
        live: LiveFilter,
        limits: Limits | None = None,
        samples: int = SAMPLES,
        seed: int = 0,
        velocities: ArrayLike | None = None,
    ) -> None:
        low, high = model.action_range
        if not (high > low).any():
            raise InputError(
                "this model ignores actions: it knows no commands that vary, so it cannot plan"
            )
        self.influence = measure_influence(model)
        if not self.influence.sizes.any():
            raise InputError(
                f"this {model.kind} model ignores actions: it predicts the same for any commands, "
                "so it cannot plan. Fit a kind that reads them, such as rff-psr"
            )
        spec = model.spec
        if velocities is None:
            velocities = np.equal(quantities.action_interfaces(spec), VELOCITY) if spec else False
        self._velocities = np.broadcast_to(np.asarray(velocities, bool), len(low))
        self._reach = self.influence.sizes.max(1)  # of the strongest command, on each reading
        kinds = np.array(quantities.reading_quantities(spec) if spec else [""] * len(self._reach))
        self._positions = kinds == POSITION
        self._joints = self._positions & np.isfinite(model.coverage.reading_low)
        motions = kinds != ""
        self._allocator = Allocator(self.influence, self._joints, motions, self._velocities)
        self.limits = limits or Limits.within(low, high, model.coverage.action_change)
        self.bounds = Bounds.of(model.coverage, model.action_range, self.limits)
        self._bounds_with_rest = widened(self.bounds, np.where(kinds == VELOCITY, 0.0, np.nan))
        self._bounded = self.influence.controllable & motions
        reasons = " ".join(text for text in model.cautions if text.startswith("These commands"))
        self.objection = "" if model.coverage.learned.all() else UNLEARNED.format(reasons)
        self._live = live
        self._horizon = model.horizon
        self._mppi = Mppi(model, live, samples, seed)
        self._named: Flags | None = None  # the readings that the present plan has a reference for

    def reset(self) -> None:
        """Forget the plan, as is needed whenever someone else has been in command."""
        self._named = None

    def warm_up(self) -> None:
        """Do now whatever is slow only at first, such as capturing a GPU's graphs."""
        reference = np.zeros((self._horizon, len(self._reach)))
        for _ in range(WARM_UP_STEPS):
            for _ in range(2):  # a first step measures every slope, and the next only a few
                self.pursue(reference, self.limits.low, np.ones(len(self._reach)), 1.0, self.limits)
            self.reset()

    def act(
        self,
        reference: ArrayLike,
        last_action: ArrayLike,
        weights: ArrayLike | None = None,
        uncertainty: float = 1.0,
    ) -> Floats:
        """The next action. `reference` is an observation, or one a step ahead; NaN is any value."""
        if self.objection:
            raise InputError(self.objection)
        count = len(self._reach)
        wanted = np.atleast_2d(as_floats(reference, "reference"))
        if wanted.shape[1:] != (count,) or not len(wanted):
            raise InputError(f"reference must have {count} columns, not shape {wanted.shape}")
        wanted = wanted[np.arange(self._horizon).clip(max=len(wanted) - 1)]
        shares = as_vector(np.ones(count) if weights is None else weights, count, "weights")
        last = as_vector(last_action, len(self._velocities), "last_action")
        return self.pursue(wanted, last, shares, uncertainty, self.limits)

    def pursue(
        self, reference: Floats, last: Floats, weights: Floats, uncertainty: float, limits: Limits
    ) -> Floats:
        """`act`, with no checks and with a whole reference. NaN if the model breaks down."""
        scale = np.sqrt(weights) * ~np.isnan(reference)
        named = scale.any(0)
        if self._named is None or (named != self._named).any():
            self._begin(named, last)
        allocation = self._allocation
        # A velocity may always come to rest, and a command that is not needed may stay.
        limits = widened(limits, np.where(self._velocities | ~allocation.free, self._home, np.nan))
        if not allocation.free.any():
            return limits.apply(self._home, last)
        # For the motion that commands give it, a regulated reading weighs as much as a named one.
        usual = np.sqrt(np.mean((scale.max(0) * self._reach)[named] ** 2))
        scale[:, allocation.regulated] = usual / self._reach[allocation.regulated]
        reference = np.where(named, np.nan_to_num(reference), self._still)
        fastest = (self.influence.sizes * limits.change * self._mppi.per_span).max(1)
        max_error = np.where(named & allocation.regulated.any(), self._speed * fastest, np.inf)
        problem = Problem(reference, scale, max_error, limits, allocation, self._home)
        plan = self._mppi.search(problem, last)
        if not np.isfinite(plan).all():
            self.reset()
            return plan[0]
        self._mppi.plan, outcome = self._scaled_back(plan, problem, last, uncertainty)
        self._regulate_still_joints(named, outcome)
        return self._mppi.plan[0].copy()

    @property
    def plan(self) -> Floats | None:
        """The commands that the last `act` foresaw, its own first."""
        return self._mppi.plan

    def _begin(self, named: Flags, last: Floats) -> None:
        present = self._live.predict(np.tile(last, (self._horizon, 1))).mean[0]
        self._still = np.where(self._positions, present, 0.0)  # each reading's value at rest
        self._home = np.where(self._velocities, 0.0, last)  # and each command's
        self._allocation = self._allocator.allocate(named, drifted=np.zeros_like(named))
        self._named = named
        self._mppi.plan = None
        self._speed = MIN_SPEED

    def _regulate_still_joints(self, named: Flags, outcome: Prediction) -> None:
        """Regulate any that has drifted, and slow down while the plan would disturb them."""
        regulated = self._allocation.regulated
        drift = np.abs(outcome.mean - self._still) * (self._joints & self._allocation.still)
        self._speed = max(1 / (1 + (drift * regulated).max() / DRIFT), MIN_SPEED)
        drifted = drift[0] > DRIFT + 2 * outcome.std[0]
        if (drifted & ~regulated).any():
            self._allocation = self._allocator.allocate(named, regulated | drifted)

    def _scaled_back(
        self, plan: Floats, problem: Problem, last: Floats, uncertainty: float
    ) -> tuple[Floats, Prediction]:
        """The best share of the plan, counting the model's uncertainty and the readings' bounds."""
        # Only going further from home is held back, and never braking or coming back.
        no_further = plan.clip(np.minimum(problem.home, last), np.maximum(problem.home, last))
        halted = np.where(self._velocities, 0.0, no_further)
        plans = problem.limits.along(halted + SHARES * (plan - halted), last)
        mean, std = self._live.predict(plans)
        errors = np.sqrt((mean - problem.reference) ** 2 + uncertainty * std**2)
        excess = np.square(self._bounds_with_rest.excess(mean)[..., self._bounded]).sum((1, 2))
        costs = self._mppi.costs(plans, errors, problem) + BOUNDS_COST * excess
        best = costs.argmin()
        chosen = plans[best] if np.isfinite(costs).all() else np.full_like(plan, np.nan)
        return chosen, Prediction(mean[best], std[best])
