"""The planner: chooses commands that pursue a goal, and moves nothing else.

`stillness` decides which commands the goal needs, `mppi` searches for their plan, and `restraint`
may scale that back.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.limits import Bounds, Limits, widened
from psm_ros.control.planning.costs import FULL_STEPS, discount, weighted
from psm_ros.control.planning.influence import Flags, measure_influence
from psm_ros.control.planning.margins import Margins, stated_bounds
from psm_ros.control.planning.mppi import Mppi, Problem, Space
from psm_ros.control.planning.objective import Objective, objective_of
from psm_ros.control.planning.restraint import range_cost, scaled_back, variance_cost
from psm_ros.control.planning.routes import Follower, Route
from psm_ros.control.planning.stillness import Stillness
from psm_ros.control.planning.trajectories import NO_TWIST, Outputs, Trajectories
from psm_ros.core.episode import Floats, as_vector
from psm_ros.core.errors import InputError, check_whole
from psm_ros.data.messages import quantities
from psm_ros.data.messages.quantities import VELOCITY
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.results import Prediction
from psm_ros.models.roll_outs.step import can_roll_out

SAMPLES = 1000
STEPS = 50
FEW_SAMPLES = 12  # for a kind that predicts plans one by one
MAX_SAMPLES = 8192
MAX_STEPS = 120
WARM_UP_STEPS = 5  # enough to capture each of a GPU's graphs
UNLEARNED = (
    "the model has not learned what its commands do. {} "
    "Or fit it without those fields, which are then held still."
)


class Planner:
    """Plans for one filter, which it only reads. Call `act` after each of that filter's updates.

    It draws `samples` plans of `steps` steps each time. `velocities` marks the commands that are at
    rest at zero, by default as the model's spec says. Any other is at rest where it is. `bounds`
    are the least and the greatest value of readings and targets, by name. `costs` add to every
    goal.
    """

    def __init__(
        self,
        model: Model,
        live: LiveFilter,
        limits: Limits | None = None,
        samples: int | None = None,
        seed: int = 0,
        velocities: ArrayLike | None = None,
        *,
        steps: int | None = None,
        bounds: Mapping[str, Sequence[float]] | None = None,
        costs: Any = (),
    ) -> None:
        low, high = model.action_range
        if not (high > low).any():
            raise InputError(
                "this model ignores actions: it knows no commands that vary, so it cannot plan"
            )
        self.outputs = outputs = Outputs(model)
        self.influence = measure_influence(model, outputs)
        if not self.influence.sizes[: outputs.readings].any():
            raise InputError(
                f"this {model.kind} model ignores actions: it predicts the same for any commands, "
                "so it cannot plan. Fit a kind that reads them, such as rff-psr"
            )
        spec = model.spec
        if velocities is None:
            velocities = np.equal(quantities.action_interfaces(spec), VELOCITY) if spec else False
        self._velocities = np.broadcast_to(np.asarray(velocities, bool), len(low))
        kinds = quantities.reading_quantities(spec) if spec else []
        self._kinds = np.array(kinds + [""] * (len(outputs.names) - len(kinds)))
        self.limits = limits or Limits.within(low, high, model.coverage.action_change)
        covered = Bounds.of(model.coverage, model.action_range, self.limits)
        self._covered = Bounds._make(map(np.append, covered, outputs.target_range))
        self.state_bounds(stated_bounds(bounds or {}, outputs.names))
        self.costs = weighted(costs)
        reasons = " ".join(text for text in model.cautions if text.startswith("These commands"))
        self.objection = "" if model.coverage.learned.all() else UNLEARNED.format(reasons)
        self._model = model
        self._live = live
        self._seed = seed
        self._with_targets = False
        is_quick = can_roll_out(model.weights)
        self.resize(
            (SAMPLES if is_quick else FEW_SAMPLES) if samples is None else samples,
            max(STEPS * is_quick, model.horizon) if steps is None else steps,
        )

    @property
    def samples(self) -> int:
        return self._mppi.samples

    @property
    def steps(self) -> int:
        return self._mppi.steps

    @property
    def plan(self) -> Floats | None:
        """The commands that the last `act` foresaw, its own first."""
        return self._mppi.plan

    @property
    def reached(self) -> bool:
        """Whether the robot has come to rest at the end of its route."""
        return bool(self.follower and self.follower.reached)

    def resize(self, samples: int, steps: int) -> None:
        check_whole("samples", samples, 2, MAX_SAMPLES)
        check_whole("steps", steps, 1, max(MAX_STEPS, self._model.horizon))
        self._mppi = Mppi(self._model.action_range, self._model.horizon, steps, samples, self._seed)
        self.reset()

    def state_bounds(self, stated: Bounds) -> None:
        """Limits on the outputs. Each takes the place of that end of the recordings' range."""
        self.stated = stated
        self.bounds = self._covered.overruled_by(stated)

    def reset(self) -> None:
        """Forget the plan, as is needed whenever someone else has been in command."""
        self.follower: Follower | None = None
        self._stillness: Stillness | None = None
        self._margins: tuple[Bounds, Margins] | None = None
        self._mppi.plan = None

    def warm_up(self, is_urgent: bool = False) -> None:
        """Do now whatever is slow only at first, such as tracing, or capturing a GPU's graphs."""
        readings = np.arange(len(self.outputs.names)) < self.outputs.readings
        # Only roll-outs have a second form for targets.
        for weights in {tuple(readings), tuple(readings | can_roll_out(self._model.weights))}:
            reference = np.zeros((self.steps, len(readings)))
            objective = Objective(reference, np.array(weights, float), self.limits, self.stated)
            for _ in range(WARM_UP_STEPS):
                for _ in range(2):  # a first step measures every slope, and the next only some
                    self.pursue(objective, self.limits.low, is_urgent)
                    if is_urgent:
                        self.think()
                self.reset()

    def act(
        self,
        reference: ArrayLike | Mapping[str, ArrayLike] | Route | None,
        last_action: ArrayLike,
        weights: ArrayLike | Mapping[str, float] | None = None,
        uncertainty: float = 1.0,
        *,
        pose: Any = None,
    ) -> Floats:
        """The next action.

        `reference` is an observation, or one a step ahead, where NaN is any value. Or it is values
        of readings and targets by name, or a `Route` from the present `pose`, or None for the costs
        alone.
        """
        if self.objection:
            raise InputError(self.objection)
        last = as_vector(last_action, len(self._velocities), "last_action")
        parts = objective_of(self.outputs, self.steps, reference, weights, pose)
        if reference is None and not self.costs:
            raise InputError("without a reference, the planner needs costs")
        objective = Objective(
            *parts[:2], self.limits, self.stated, uncertainty, self.costs, *parts[2:]
        )
        return self.pursue(objective, last)

    def follow(self, route: Route) -> Follower:
        """Start on a route. It is refused if no command moves the robot."""
        if self.outputs.twist is None:
            raise InputError(NO_TWIST)
        forward = self.outputs.twist[0]
        if not (forward >= 0 and self.influence.controllable[forward]):
            raise InputError("the model knows no command that drives the robot forwards")
        top_speed = max(min(self.outputs.highest[forward], self.stated.high[forward]), 0.01)
        self.follower = Follower(route, top_speed)
        return self.follower

    def pursue(self, objective: Objective, last: Floats, is_urgent: bool = False) -> Floats:
        """`act`, with no checks. NaN if the model breaks down.

        An urgent call leaves most of the search to `think`, for after its command has been sent.
        """
        scale = np.sqrt(objective.weights) * ~np.isnan(objective.reference)
        named = scale.any(0) | self._follow(objective)
        read = named | np.isfinite(objective.bounds).any(0) | bool(objective.costs)
        with_targets = bool(read[self.outputs.readings :].any())
        if self._stillness is None or (named != self._stillness.named).any():
            self._stillness = self._begin(named, last)
        if with_targets != self._with_targets:
            self._with_targets = with_targets
            self._mppi.plan = None
        home = self._stillness.home
        free = self._stillness.allocation.free | (bool(objective.costs) and not named.any())
        # A velocity may always come to rest, and a command that is not needed may stay.
        limits = widened(objective.limits, np.where(self._velocities | ~free, home, np.nan))
        if self.reached or not free.any():
            self._mppi.plan = None
            return limits.apply(home, last)

        predict = partial(self._predict, objective.pose)
        nominal = self._mppi.prepare(Space(limits, free, home, predict), last)
        problem, scale = self._problem(objective, scale, nominal, self._stillness)
        plans = self._mppi.search(problem, is_urgent)
        if not np.isfinite(plans).all():
            return self._broken_down(last)

        paths = predict(limits.along(scaled_back(plans, home, last, self._velocities), last))
        outcomes = self._live.predict(paths.actions[:, : self._model.horizon])
        beyond = range_cost(outcomes, self.bounds, self._kinds, self.influence.controllable)
        totals = self._mppi.costs(paths) + self._mppi.unit * beyond
        totals += objective.uncertainty * variance_cost(outcomes, scale)
        best = np.where(np.isnan(totals), np.inf, totals).argmin()
        if not np.isfinite(totals[best]):
            return self._broken_down(last)
        self._mppi.plan = plan = paths.actions[best].copy()
        self._stillness.watch(Prediction(outcomes.mean[best], outcomes.std[best]))
        return plan[0].copy()

    def think(self) -> None:
        """Improve the rest of the plan. Call it before the filter's next update."""
        self._mppi.improve()

    def _broken_down(self, last: Floats) -> Floats:
        self.reset()
        return np.full_like(last, np.nan)

    def _problem(
        self, objective: Objective, scale: Floats, nominal: Trajectories, stillness: Stillness
    ) -> tuple[Problem, Floats]:
        """With the scale that each error has in it."""
        predicted = np.pad(
            nominal.values[0], ((0, 0), (0, scale.shape[1] - nominal.values.shape[2]))
        )
        rates = objective.limits.change * self._mppi.per_span
        reference, scale = stillness.extended(objective.reference, scale, predicted, rates)
        error = np.linalg.norm((scale * (predicted - reference))[:FULL_STEPS])
        spread = np.linalg.norm(scale[:FULL_STEPS] * self.outputs.spread) + 1e-300
        scale = scale * discount(self.steps, float(error / spread))[:, None] ** 0.5
        follower = self.follower

        def goal(paths: Trajectories) -> list[Floats]:
            columns = np.flatnonzero(scale.any(0))
            found = [(paths.values[..., c] - reference[:, c]) * scale[:, c] for c in columns]
            return found + (follower.residuals(paths) if follower else [])

        def costs(paths: Trajectories) -> Floats:
            return sum((cost(paths) for cost in objective.costs), np.zeros(len(paths.actions)))

        barriers = self._margins_for(objective.bounds, nominal.actions[0]).residuals
        caution = follower.caution if follower else 1.0
        return Problem(goal, barriers, costs, stillness.allocation.null_space, caution), scale

    def _follow(self, objective: Objective) -> Flags:
        """Update the progress along any route. Returns the outputs that it needs to move."""
        needed = np.zeros(len(self.outputs.names), bool)
        if objective.route is None:
            self.follower = None
            return needed
        follower = self.follower
        if not follower or follower.route != objective.route:
            follower = self.follow(objective.route)
        twist = self.outputs.twist
        assert twist is not None
        follower.update(objective.pose, self.outputs.now(self._live)[twist] * (twist >= 0))
        needed[twist[twist >= 0]] = True
        return needed & self.influence.controllable

    def _begin(self, named: Flags, last: Floats) -> Stillness:
        self._mppi.plan = None
        extra = len(named) - self.outputs.readings
        present = np.pad(self._live.predict(last[None]).mean[0], (0, extra))
        bounded = np.pad(np.isfinite(self._model.coverage.reading_low), (0, extra))
        return Stillness(
            self.influence, self._kinds, bounded, self._velocities, named, present, last
        )

    def _predict(self, pose: Floats, plans: Floats) -> Trajectories:
        values = self.outputs.predict(self._live, plans, self._with_targets)
        return Trajectories(plans, values, self.outputs, pose)

    def _margins_for(self, bounds: Bounds, plan: Floats) -> Margins:
        """Past the model's horizon a margin grows no more, as later plans correct those errors."""
        if self._margins is None or not np.array_equal(self._margins[0], bounds):
            self._margins = bounds, Margins(bounds, self.outputs.spread)
        margins = self._margins[1]
        if len(margins.columns):
            soon = plan[: self._model.horizon]
            std = self._live.predict(soon).std
            if margins.columns[-1] >= self.outputs.readings:
                std = np.hstack([std, self._live.estimate(soon).std])
            margins.update(self.outputs.now(self._live), std.take(range(len(plan)), 0, mode="clip"))
        return margins
