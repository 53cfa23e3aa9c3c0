"""The three sources of commands for a policy node, behind one interface."""

import math

import numpy as np

from psm_ros.control.explorer import Explorer
from psm_ros.control.goals import Goal
from psm_ros.control.limits import Limits
from psm_ros.control.planner import WARM_UP_STEPS, Planner
from psm_ros.control.rpsp.policy import LivePolicy
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.messages.quantities import EFFORT, VELOCITY, reading_quantities
from psm_ros.runtime.tracking.tracker import Tracker


class Driver:
    name: str
    objection = ""  # against arming
    needs_goal = False
    goal: Goal | None = None

    def accept(self, goal: Goal) -> float:
        """Take a goal, and return the seconds that it lasts. Raises InputError to refuse it."""
        raise InputError(f"the {self.name} takes no goals")

    def restart(self) -> None:
        """Called before a command that does not follow one of its own."""

    def propose(self, last: Floats) -> Floats | None:
        """The command after `last`, or None if the robot should stand still."""
        raise NotImplementedError


class Acting(Driver):
    name = "policy"

    def __init__(self, live: LivePolicy) -> None:
        self._live = live

    def propose(self, last: Floats) -> Floats:
        return self._live.act()


class Exploring(Driver):
    name = "explorer"

    def __init__(self, limits: Limits, velocities: Floats, seed: int) -> None:
        self._explorer = Explorer(limits, velocities, seed)

    def restart(self) -> None:
        self._explorer.reset()

    def propose(self, last: Floats) -> Floats:
        return self._explorer.act(last)


class Planning(Driver):
    name = "planner"
    needs_goal = True

    def __init__(self, tracker: Tracker, limits: Limits, interfaces: list[str], samples: int):
        spec = tracker.spec
        velocities = np.equal(interfaces, VELOCITY)
        self._tracker = tracker
        self._interfaces = interfaces
        self._planner = Planner(tracker.model, tracker.filter, limits, samples, 0, velocities)
        self._speeds = np.equal(reading_quantities(spec), VELOCITY)
        self._wrapped = np.array([f in s.wrapped for s in spec.observations for f in s.fields])
        self.objection = self._planner.objection
        # Whatever is slow at first, such as capturing a GPU's graphs, is done before arming.
        for _ in range(WARM_UP_STEPS):
            tracker.filter.update(limits.low, np.full(len(self._speeds), np.nan))
        self._planner.warm_up()
        tracker.filter.reset()

    def accept(self, goal: Goal) -> float:
        spec, frame, bounds = self._tracker.spec, self._tracker.frame, self._planner.bounds
        for column, values in zip(goal.columns, goal.rows.T, strict=True):
            name = spec.observation_names[column]
            # A robot can always be told to stop.
            asked = values[(values != 0) | ~self._speeds[column]]
            excess = bounds.of_one(column).excess(asked)
            if excess.any():
                raise InputError(
                    f"{name} = {asked[excess.argmax()]:.3g} is outside what the recordings cover, "
                    f"{bounds.describe(column)}"
                )
            if len(asked) and not self._planner.influence.answers[column]:
                raise InputError(f"the model knows no command that moves {name}")
        now_ns = frame.stamp_ns if frame else 0
        self.goal = goal._replace(start_ns=goal.start_ns or now_ns)
        return self.goal.lifetime_s(spec, self._interfaces, now_ns or goal.start_ns)

    def restart(self) -> None:
        self._planner.reset()

    def propose(self, last: Floats) -> Floats | None:
        if not (self.goal and (frame := self._tracker.frame)):
            return None
        self.goal = self.goal._replace(start_ns=self.goal.start_ns or frame.stamp_ns)
        aim = self.goal.aim(self._tracker.spec, frame.stamp_ns, self._tracker.horizon)
        # The safe command stops a robot exactly, where a model of it would leave it creeping.
        columns = self.goal.columns
        stop = self._speeds[columns].all() and not aim.reference[:, columns].any()
        if stop and EFFORT not in self._interfaces:
            return None
        # A wrapped angle is reached the short way round.
        turns = np.nan_to_num((np.array(frame.observation) - aim.reference) / math.tau).round()
        reference = aim.reference + math.tau * turns * self._wrapped
        return self._planner.pursue(aim._replace(reference=reference), last)
