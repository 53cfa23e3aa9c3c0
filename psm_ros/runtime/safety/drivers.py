"""A policy node's three sources of commands, behind one interface: policy, explorer and planner."""

import math

import numpy as np

from psm_ros.control.explorer import Explorer
from psm_ros.control.goals import Goal
from psm_ros.control.limits import Bounds, Limits
from psm_ros.control.planner import WARM_UP_STEPS, Planner
from psm_ros.control.rpsp.policy import LivePolicy
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.messages.quantities import EFFORT, VELOCITY, reading_quantities
from psm_ros.models.model import Model
from psm_ros.runtime.tracking.tracker import Tracker


class Driver:
    name: str
    objection = ""  # why the node must not arm, if there is a reason
    needs_goal = False
    goal: Goal | None = None

    def accept(self, goal: Goal) -> float:
        """Take a goal, and return the seconds that it lasts. Raises InputError to refuse it."""
        raise InputError(f"the {self.name} takes no goals")

    def reset(self) -> None:
        """Called before a command that does not follow one of its own."""

    def act(self, last: Floats) -> Floats | None:
        """The command after `last`, or None if the robot should stand still."""
        raise NotImplementedError

    @property
    def plan(self) -> Floats | None:
        """The commands that it means to send, if it looks ahead."""
        return None


class PolicyDriver(Driver):
    name = "policy"

    def __init__(self, live: LivePolicy) -> None:
        self._live = live

    def act(self, last: Floats) -> Floats:
        return self._live.act()


class ExplorerDriver(Explorer, Driver):
    name = "explorer"


class PlannerDriver(Driver):
    name = "planner"
    needs_goal = True

    def __init__(self, tracker: Tracker, limits: Limits, interfaces: list[str], samples: int):
        spec = tracker.spec
        velocities = np.equal(interfaces, VELOCITY)
        self._tracker = tracker
        self._interfaces = interfaces
        assert isinstance(tracker.model, Model)
        self._planner = Planner(tracker.model, tracker.predictor, limits, samples, 0, velocities)
        self._speeds = np.equal(reading_quantities(spec), VELOCITY)
        self._wrapped = np.array([f in s.wrapped for s in spec.observations for f in s.fields])
        self.objection = self._planner.objection
        # Whatever is slow at first, such as capturing a GPU's graphs, is done before arming.
        for _ in range(WARM_UP_STEPS):
            tracker.predictor.update(limits.low, np.full(len(self._speeds), np.nan))
        self._planner.warm_up()
        tracker.predictor.reset()

    def accept(self, goal: Goal) -> float:
        spec = self._tracker.spec
        bounds = self._planner.bounds
        for column, values in zip(goal.columns, goal.rows.T, strict=True):
            name = spec.observation_names[column]
            # A robot can always be told to stop.
            asked = values[(values != 0) | ~self._speeds[column]]
            excess = Bounds(bounds.low[column], bounds.high[column]).excess(asked)
            if excess.any():
                raise InputError(
                    f"{name} = {asked[excess.argmax()]:.3g} is outside what the recordings cover, "
                    f"{bounds.describe(column)}"
                )
            if len(asked) and not self._planner.influence.controllable[column]:
                raise InputError(f"the model knows no command that moves {name}")
        now_ns = self._tracker.frame.stamp_ns if self._tracker.frame else 0
        self.goal = goal._replace(start_ns=goal.start_ns or now_ns)
        return self.goal.lifetime_s(spec, self._interfaces, now_ns or goal.start_ns)

    def reset(self) -> None:
        self._planner.reset()

    @property
    def plan(self) -> Floats | None:
        return self._planner.plan

    def act(self, last: Floats) -> Floats | None:
        frame = self._tracker.frame
        if not (self.goal and frame):
            return None
        self.goal = goal = self.goal._replace(start_ns=self.goal.start_ns or frame.stamp_ns)
        reference = goal.reference(self._tracker.spec, frame.stamp_ns, self._tracker.horizon)
        # The safe command stops a robot exactly, where a model of it would leave it creeping.
        stop = self._speeds[goal.columns].all() and not reference[:, goal.columns].any()
        if stop and EFFORT not in self._interfaces:
            return None
        # A wrapped angle is reached the short way round.
        turns = np.nan_to_num((frame.observation - reference) / math.tau).round()
        reference = reference + math.tau * turns * self._wrapped
        return self._planner.pursue(reference, last, goal.weights, goal.uncertainty, goal.limits)
