"""Keeps the goal in force: ages it, ends it, and tells whoever waits for it how it ended."""

import math
from collections.abc import Callable
from enum import IntEnum

from psm_ros.runtime.goals.goal import Goal
from psm_ros.runtime.safety.drivers import Driver

TIME_OUT_S = 60.0  # of an awaited goal that would otherwise last for ever


class Ending(IntEnum):
    """As in Reach.action."""

    REACHED = 0
    TIMED_OUT = 1
    REFUSED = 2
    CANCELED = 3
    STOPPED = 4


type Report = Callable[[Ending, str], None]


class GoalKeeper:
    def __init__(self, driver: Driver, clock_ns: int) -> None:
        self.left_s = math.inf
        self._driver = driver
        self._clock_ns = clock_ns
        self._report: Report | None = None
        self._is_lasting = False

    @property
    def is_awaited(self) -> bool:
        return self._report is not None

    def begin(self, goal: Goal, report: Report | None) -> None:
        """On InputError the last goal is still in force."""
        lifetime_s = self._driver.accept(goal)
        self._tell(Ending.STOPPED, "another goal took its place")
        self._report = report
        self._is_lasting = math.isinf(lifetime_s)
        self.left_s = TIME_OUT_S if report and self._is_lasting else lifetime_s

    def end(self, ending: Ending, reason: str = "") -> None:
        self._driver.goal = None
        self._tell(ending, reason)

    def age(self, clock_ns: int) -> None:
        """A clock that is set back does not prolong the goal."""
        self.left_s -= max(clock_ns - self._clock_ns, 0) / 1e9
        self._clock_ns = clock_ns

    def verdict(self) -> tuple[Ending, str] | None:
        """Why the goal must end now, if it must. One that ends at rest is held once reached."""
        goal = self._driver.goal
        if not goal:
            return None
        if obstacle := self._driver.obstacle:
            return Ending.STOPPED, obstacle
        if self._driver.has_arrived and (goal.route or self._report):
            if not self._is_lasting:
                return Ending.REACHED, ""
            self._tell(Ending.REACHED, "")
            self.left_s = math.inf
        return (Ending.TIMED_OUT, "its time is up") if self.left_s <= 0 else None

    def _tell(self, ending: Ending, reason: str) -> None:
        report = self._report
        self._report = None
        if report:
            report(ending, reason)
