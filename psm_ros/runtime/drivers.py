"""The three sources of commands for a policy node, behind one interface."""

import math

import numpy as np

from psm_ros.control.explorer import Explorer
from psm_ros.control.goals import Goal
from psm_ros.control.limits import Limits
from psm_ros.control.planner import Planner
from psm_ros.control.policy import LivePolicy
from psm_ros.core.episode import Floats
from psm_ros.models.model import Model
from psm_ros.runtime.tracker import Tracker


class Driver:
    name: str

    def restart(self, last: Floats) -> None:
        """Called on arming."""

    def forget(self) -> None:
        """Called when time starts afresh."""

    def propose(self, last: Floats) -> Floats | None:
        """The command after `last`, or None if it has nothing to do."""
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

    def restart(self, last: Floats) -> None:
        self._explorer.reset()

    def propose(self, last: Floats) -> Floats:
        return self._explorer.act(last)


class Planning(Driver):
    name = "planner"

    def __init__(self, model: Model, tracker: Tracker, limits: Limits, samples: int) -> None:
        self._tracker, self._horizon = tracker, model.horizon
        self._planner = Planner(model, tracker.filter, limits, samples)
        flags = [f in sensor.wrapped for sensor in tracker.spec.observations for f in sensor.fields]
        self._wrapped = np.array(flags)
        self.goal: Goal | None = None

    def restart(self, last: Floats) -> None:
        self._planner.prepare(last)

    def forget(self) -> None:
        self.goal = None

    def propose(self, last: Floats) -> Floats | None:
        if not (self.goal and (frame := self._tracker.frame)):
            self._planner.reset()
            return None
        self.goal = self.goal._replace(start_ns=self.goal.start_ns or frame.stamp_ns)
        aim = self.goal.aim(self._tracker.spec, frame.stamp_ns, self._horizon)
        # A wrapped angle is reached the short way round.
        turns = np.nan_to_num((np.array(frame.observation) - aim.reference) / math.tau).round()
        reference = aim.reference + math.tau * turns * self._wrapped
        return self._planner.pursue(aim._replace(reference=reference), last)
