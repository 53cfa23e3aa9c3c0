"""The planner as a policy node's source of commands: the goals it takes, and its arrival."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from psm_ros.control.limits import Bounds, Limits
from psm_ros.control.planning.costs import BUILT_IN, Cost, imported, listed, weighted
from psm_ros.control.planning.margins import typed_bounds
from psm_ros.control.planning.objective import Objective
from psm_ros.control.planning.planner import FEW_SAMPLES, WARM_UP_STEPS, Planner
from psm_ros.control.planning.routes import wrapped
from psm_ros.control.planning.trajectories import NO_TWIST
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.quantities import EFFORT, VELOCITY, output_quantities
from psm_ros.models.model import Model
from psm_ros.runtime.goals.goal import Goal
from psm_ros.runtime.goals.locator import Locator
from psm_ros.runtime.goals.timed_cost import TimedCost
from psm_ros.runtime.safety.drivers import Driver
from psm_ros.runtime.tracking.tracker import Tracker

BUSY = 0.4  # of the period, which the planner takes unless it is told its size
TOLERANCE = 0.03  # of a value's spread, unless the model's error is more
SETTLED_S = 0.25
ROUTE_S = 30.0  # its time-out is this, and
ROUTE_SLACK = 4.0  # this many times what its length should take


class PlannerOptions(NamedTuple):
    samples: int  # these two are 0 for as many as there is time for
    steps: int
    limits: Sequence[str]
    costs: Sequence[str]
    goal_costs: Sequence[str]


class PlannerDriver(Driver):
    name = "planner"
    needs_goal = True

    def __init__(
        self, tracker: Tracker, limits: Limits, interfaces: list[str], options: PlannerOptions
    ) -> None:
        spec, model = tracker.spec, tracker.model
        assert isinstance(model, Model)
        self._tracker = tracker
        self._interfaces = interfaces
        sizes = {"samples": options.samples or None, "steps": options.steps or None}
        velocities = np.equal(interfaces, VELOCITY)
        self.planner = planner = Planner(
            model,
            tracker.predictor,
            limits,
            velocities=velocities,
            **sizes,  # type: ignore[arg-type]
        )
        outputs = planner.outputs
        planner.state_bounds(typed_bounds(options.limits, outputs.names))
        planner.costs = weighted(options.costs, _loaded)
        self._goal_costs = BUILT_IN | {
            name.rpartition(":")[2]: _loaded(name) for name in options.goal_costs
        }
        self.locator: Locator | None = None
        self._speeds = np.equal(output_quantities(spec), VELOCITY)
        self._wrapped = np.array([f in s.wrapped for s in spec.observations for f in s.fields])
        self._tolerances = np.maximum(TOLERANCE * outputs.spread, 3 * outputs.usual_error)
        self.objection = planner.objection
        # Whatever is slow at first, such as capturing a GPU's graphs, is done before arming.
        for _ in range(WARM_UP_STEPS):
            tracker.predictor.update(limits.low, np.full(outputs.readings, np.nan))
        if not options.samples:
            self._fit_into(BUSY * spec.period_s, options.steps or model.horizon)
        planner.warm_up(is_urgent=True)
        tracker.predictor.reset()

    @property
    def plan(self) -> Floats | None:
        return self.planner.plan

    @property
    def has_arrived(self) -> bool:
        assert self.goal
        return self.planner.reached if self.goal.route else self._settled_s >= SETTLED_S

    @property
    def obstacle(self) -> str:
        if not (self.goal and self.goal.route and self.locator):
            return ""
        return (
            "the odometry jumped" if self.locator.jumps != self._jumps else self.locator.objection
        )

    @property
    def errors(self) -> Floats:
        """Of each value from the goal's last row, or the metres and radians left of its route."""
        goal, follower = self.goal, self.planner.follower
        if goal and goal.route and follower:
            return np.array([follower.remaining_m, follower.remaining_rad])
        if not (goal and goal.columns):
            return np.zeros(0)
        errors = np.zeros(len(self._speeds))
        errors[goal.columns] = (
            self.planner.outputs.now(self._tracker.predictor)[goal.columns] - goal.rows[-1]
        )
        angles = np.flatnonzero(self._wrapped)
        errors[angles] = wrapped(errors[angles])
        return errors[goal.columns]

    def accept(self, goal: Goal) -> float:
        planner = self.planner
        stated = typed_bounds(goal.bounds, planner.outputs.names)
        bounds = Bounds(
            np.maximum(stated.low, planner.stated.low), np.minimum(stated.high, planner.stated.high)
        )
        if (bounds.low >= bounds.high).any():
            raise InputError("its limits leave no room within the node's")
        for column, values in zip(goal.columns, goal.rows.T, strict=True):
            self._check(column, values, bounds)
        costs = planner.costs + weighted(goal.costs, partial(listed, self._goal_costs))
        now_ns = self._tracker.frame.stamp_ns if self._tracker.frame else 0
        goal = goal._replace(start_ns=goal.start_ns or now_ns)
        if goal.route:
            goal, lifetime_s = self._start_route(goal)
        else:
            lifetime_s = goal.lifetime_s(
                self._tracker.spec, self._interfaces, now_ns or goal.start_ns
            )
        self._bounds, self._costs = bounds, costs
        self._settled_s = 0.0
        self.goal = goal
        return lifetime_s

    def observe(self, frame: Frame) -> None:
        if self.locator:
            self.locator.update(self._tracker.predictor, frame.stamp_ns)
        if (goal := self.goal) and goal.columns:
            tolerances = goal.tolerances if len(goal.tolerances) else self._tolerances[goal.columns]
            is_due = frame.stamp_ns >= goal.start_ns + (len(goal.rows) - 1) * goal.period_ns
            is_there = is_due and (abs(self.errors) <= tolerances).all()
            self._settled_s = (self._settled_s + self._tracker.spec.period_s) * bool(is_there)

    def start(self) -> None:
        super().start()
        model = self._tracker.model
        assert isinstance(model, Model)
        self.locator = None if self.planner.outputs.twist is None else Locator(model)

    def think(self) -> None:
        self.planner.think()

    def reset(self) -> None:
        self.planner.reset()

    def act(self, last: Floats) -> Floats | None:
        frame = self._tracker.frame
        if not (self.goal and frame):
            return None
        self.goal = goal = self.goal._replace(start_ns=self.goal.start_ns or frame.stamp_ns)
        reference = goal.reference(self._tracker.spec, frame.stamp_ns, self.planner.steps)
        # The safe command stops a robot exactly, where a model of it would leave it creeping.
        stop = self._speeds[goal.columns].all() and not reference[:, goal.columns].any()
        if goal.columns and stop and EFFORT not in self._interfaces:
            return None
        # A wrapped angle is reached the short way round.
        readings = reference[:, : len(self._wrapped)]
        readings += (
            math.tau
            * np.nan_to_num((frame.observation - readings) / math.tau).round()
            * self._wrapped
        )
        pose = self.locator.pose if self.locator else np.zeros(3)
        objective = Objective(
            reference,
            goal.weights,
            goal.limits,
            self._bounds,
            goal.uncertainty,
            self._costs,
            goal.route,
            pose,
        )
        action = self.planner.pursue(objective, last, is_urgent=True)
        return None if self.planner.reached else action

    def _check(self, column: int, values: Floats, stated: Bounds) -> None:
        name = self.planner.outputs.names[column]
        # A robot can always be told to stop.
        asked = values[(values != 0) | ~self._speeds[column]]
        allowed = self.planner.bounds
        for bounds, margins, what in (
            (stated, 0, "its limits"),
            (allowed, 1, "what the recordings cover"),
        ):
            excess = Bounds(bounds.low[column], bounds.high[column]).excess(asked, margins)
            if excess.any():
                value = asked[excess.argmax()]
                raise InputError(
                    f"{name} = {value:.3g} is outside {what}, {bounds.describe(column)}"
                )
        if len(asked) and not self.planner.influence.controllable[column]:
            raise InputError(f"the model knows no command that moves {name}")

    def _start_route(self, goal: Goal) -> tuple[Goal, float]:
        assert goal.route
        if not self.locator:
            raise InputError(NO_TWIST)
        route = self.locator.placed(goal.route, goal.frame_id)
        follower = self.planner.follow(route)
        follower.update(self.locator.pose, np.full(3, np.inf))
        self._jumps = self.locator.jumps
        usual_s = follower.remaining_m / follower.speed
        return goal._replace(route=route), goal.duration_s or ROUTE_S + ROUTE_SLACK * usual_s

    def _fit_into(self, budget_s: float, least_steps: int) -> None:
        """Halve the samples, and at last look less far ahead, until a step is quick enough."""
        planner = self.planner
        while planner.samples > FEW_SAMPLES and self._step_s() > budget_s:
            if planner.samples > 4 * FEW_SAMPLES:
                planner.resize(planner.samples // 2, planner.steps)
            else:
                planner.resize(FEW_SAMPLES, least_steps)

    def _step_s(self) -> float:
        planner = self.planner
        weights = np.ones(len(self._speeds))
        objective = Objective(
            np.zeros((planner.steps, len(weights))), weights, planner.limits, planner.stated
        )
        times = []
        for _ in range(3):
            start_s = time.perf_counter()
            planner.pursue(objective, planner.limits.low)
            times.append(time.perf_counter() - start_s)
        return min(times)


def _loaded(name: str) -> Cost:
    cost = imported(name)
    return cost if name in BUILT_IN else TimedCost(cost)
