"""The planner: chooses commands that bring readings to a reference, and moves nothing else.

`influence` decides which commands the goal needs, and `mppi` searches for their plan. The model's
uncertainty and the bounds on readings have no part in that search. They can only scale its result
back towards standing still, so neither can ever be the cause of a motion.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.goals import Aim
from psm_ros.control.influence import Allocation, Allocator, Flags, measure_influence
from psm_ros.control.limits import Bounds, Limits
from psm_ros.control.mppi import Mppi, Task
from psm_ros.core.episode import Floats, as_floats, as_vector
from psm_ros.core.errors import InputError
from psm_ros.data.messages.quantities import (
    POSITION,
    VELOCITY,
    action_interfaces,
    reading_quantities,
)
from psm_ros.models.live import LiveFilter, Prediction
from psm_ros.models.model import Model

SAMPLES = 12
SHARES = np.array([1.0, 0.6, 0.3, 0.0])[:, None, None]  # of a plan, which restraint chooses among
STRAY_COST = 1e6  # of a reading that is predicted a whole range outside its bounds
LEAST_HASTE = 0.2  # of a step at the rate limit; see `Task.stride`
STRAYED = 0.004  # rad or m, past which a joint that should be still is brought back
WARM_UP_STEPS = 5  # enough to capture each of a GPU's graphs


class _Start(NamedTuple):
    """Fixed when the planner starts on a set of readings."""

    named: Flags
    allocation: Allocation
    still: Floats  # each reading's value if it is kept still
    home: Floats  # each command's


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
            velocities = np.equal(action_interfaces(spec), VELOCITY) if spec else False
        self._velocities = np.broadcast_to(np.asarray(velocities, bool), len(low))
        self._quantities = np.array(
            reading_quantities(spec) if spec else [""] * len(self.influence.sizes)
        )
        self._joints = (self._quantities == POSITION) & np.isfinite(model.coverage.reading_low)
        motions = self._quantities != ""
        self._allocator = Allocator(self.influence, self._joints, motions, self._velocities)
        self.limits = limits or Limits.within(low, high, model.coverage.action_change)
        self.bounds = Bounds.of(model.coverage, model.action_range, self.limits)
        self.objection = "" if model.coverage.learned.all() else _unlearned(model)
        self._live = live
        self._per_span = 1 / np.where(high > low, high - low, np.inf)
        self._horizon = model.horizon
        self._search = Mppi(model, live, samples, seed)
        self._start: _Start | None = None
        self._haste = LEAST_HASTE

    def reset(self) -> None:
        """Forget the plan, as is needed whenever someone else has been in command."""
        self._start = None

    def warm_up(self) -> None:
        """Do now whatever is slow only at first, such as capturing a GPU's graphs."""
        count = len(self._quantities)
        aim = Aim(np.zeros((self._horizon, count)), np.ones(count), 1.0, self.limits)
        for _ in range(WARM_UP_STEPS):
            self.pursue(aim, self.limits.low)  # a first step, which measures every slope
            self.pursue(aim, self.limits.low)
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
        count = len(self._quantities)
        wanted = np.atleast_2d(as_floats(reference, "reference"))
        if wanted.shape[1:] != (count,) or not len(wanted):
            raise InputError(f"reference must have {count} columns, not shape {wanted.shape}")
        wanted = wanted[np.arange(self._horizon).clip(max=len(wanted) - 1)]
        shares = as_vector(np.ones(count) if weights is None else weights, count, "weights")
        last = as_vector(last_action, len(self._velocities), "last_action")
        return self.pursue(Aim(wanted, shares, uncertainty, self.limits), last)

    def pursue(self, aim: Aim, last: Floats) -> Floats:
        """NaN if the model breaks down."""
        scale = np.sqrt(aim.weights) * ~np.isnan(aim.reference)
        named = scale.any(0)
        if self._start is None or (named != self._start.named).any():
            self._start = self._begin(named, last)
        _, allocation, still, home = self._start
        # A velocity may always come to rest, and a command that is not needed may stay.
        limits = aim.limits.including(np.where(self._velocities | ~allocation.free, home, np.nan))
        if not allocation.free.any():
            return limits.apply(home, last)
        # A kept reading counts as much, for the motion that commands give it, as a named one.
        reach = self.influence.sizes.max(1)
        usual = np.sqrt(np.mean((scale.max(0) * reach)[named] ** 2))
        scale[:, allocation.kept] = usual / reach[allocation.kept]
        reference = np.where(named, np.nan_to_num(aim.reference), still)
        stride = self._haste * (self.influence.sizes * limits.change * self._per_span).max(1)
        stride[~named | ~allocation.kept.any()] = np.inf
        task = Task(reference, scale, stride, limits, allocation, home)
        plan = self._search.search(task, last)
        if not np.isfinite(plan).all():
            self.reset()
            return plan[0]
        plan, outcome = self._restrained(plan, task, last, aim.uncertainty)
        self._search.plan = plan
        self._start = self._mind_still_joints(self._start, outcome)
        return plan[0].copy()

    def _mind_still_joints(self, start: _Start, outcome: Prediction) -> _Start:
        """Work to keep any that has strayed, and go more gently while the plan would shake them."""
        allocation = start.allocation
        strays = np.abs(outcome.mean - start.still) * (self._joints & allocation.still)
        self._haste = max(1 / (1 + (strays * allocation.kept).max() / STRAYED), LEAST_HASTE)
        astray = strays[0] > STRAYED + 2 * outcome.std[0]
        if (astray & ~allocation.kept).any():
            allocation = self._allocator.allocate(start.named, allocation.kept | astray)
        return start._replace(allocation=allocation)

    def _begin(self, named: Flags, last: Floats) -> _Start:
        self._search.plan = None
        self._haste = LEAST_HASTE
        allocation = self._allocator.allocate(named, strayed=np.zeros_like(named))
        present = self._live.predict(np.tile(last, (self._horizon, 1))).mean[0]
        still = np.where(self._quantities == POSITION, present, 0.0)
        return _Start(named, allocation, still, np.where(self._velocities, 0.0, last))

    def _restrained(
        self, plan: Floats, task: Task, last: Floats, uncertainty: float
    ) -> tuple[Floats, Prediction]:
        """The best share of the plan, counting the model's doubt and the bounds on readings."""
        # Only going further from home is held back, and never braking or coming back.
        no_further = plan.clip(np.minimum(task.home, last), np.maximum(task.home, last))
        halted = np.where(self._velocities, 0.0, no_further)
        plans = task.limits.along(halted + SHARES * (plan - halted), last)
        mean, std = self._live.predict(plans)
        errors = np.sqrt((mean - task.reference) ** 2 + uncertainty * std**2)
        watched = self.influence.answers & (self._quantities != "")
        strays = self.bounds.including(np.where(self._quantities == VELOCITY, 0.0, np.nan))
        stray = np.square(strays.excess(mean)[..., watched]).sum((1, 2))
        costs = self._search.costs(plans, errors, task) + STRAY_COST * stray
        best = costs.argmin()
        chosen = plans[best] if np.isfinite(costs).all() else np.full_like(plan, np.nan)
        return chosen, Prediction(mean[best], std[best])


def _unlearned(model: Model) -> str:
    reasons = " ".join(text for text in model.cautions if text.startswith("These commands"))
    return (
        f"the model has not learned what its commands do. {reasons} "
        "Or fit it without those fields, which are then held still."
    )
