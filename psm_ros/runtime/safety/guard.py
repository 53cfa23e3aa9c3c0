"""The two ends of the link between a policy node and the guard process that stands in for it.

A busy machine can delay a healthy node's heartbeats by more than a stop may take. So each end looks
at the other's process, which shows a death or a suspension at once, and is patient with silence.
"""

import math
from collections.abc import Callable
from typing import Any

from psm_ros.core.processes.identity import Life
from psm_ros.runtime.safety.timing import GUARD_SILENT_S, HUNG_S, REPEATS, UNSEEN_S

SETTLE_S = 0.5  # for the robot to find a guard that has found it
FORGET_S = 5.0  # after which a silent node whose process cannot be seen is taken to have ended


class Guard:
    """Follows the one node that has chosen it. Times are on an `AwakeClock`."""

    def __init__(self, identity: str, life_of: Callable[[str], Life]) -> None:
        self.identity = identity
        self._life_of = life_of
        self.node = ""  # the identity of the node that it follows
        self.cause = ""  # why it has stepped in, until that node has disarmed
        self.finished = False  # its node has ended, and the robot has been stopped
        self._safe: list[Any] = []  # ROS messages, passed on unread; empty while it is disarmed
        self._repeats = 0  # of `_safe`, that are still to be sent
        self._heard_s = -math.inf

    def hear(self, node: str, guard: str, armed: bool, safe: list[Any], now_s: float) -> bool:
        """Take a heartbeat, and return whether it is from the node that this guard follows."""
        if not self.node and guard == self.identity:
            self.node = node
        if node != self.node:
            return False
        if guard not in ("", self.identity):
            self.node = ""
        self._heard_s = now_s
        self._safe = safe if armed and self.node else []
        if not self._safe:
            self.cause = ""
            self._repeats = 0
        return bool(self.node)

    def tick(self, now_s: float) -> list[Any]:
        """The safe commands to send now, if any."""
        if not self.node:
            return []
        life = self._life_of(self.node)
        silent_s = now_s - self._heard_s
        if life in (Life.ENDED, Life.SUSPENDED):
            self.intervene(f"the policy node's process is {life.name.lower()}")
        elif silent_s > (HUNG_S if life is Life.RUNNING else UNSEEN_S):
            self.intervene("the policy node fell silent")
        if self._repeats:
            self._repeats -= 1
            return self._safe
        self.finished = life is Life.ENDED
        if life is Life.UNSEEN and silent_s > FORGET_S:
            self.node = self.cause = ""
            self._safe = []
        return []

    def intervene(self, cause: str) -> None:
        if self._safe and not self.cause:
            self.cause = cause
            self._repeats = REPEATS


class GuardLink:
    """A node's view of its guard. Times are on an `AwakeClock`."""

    def __init__(self, identity: str, life_of: Callable[[str], Life], required: bool) -> None:
        self.identity = identity
        self._life_of = life_of
        self._required = required
        self.guard = ""  # the identity of the guard that it has chosen
        self._cause = ""
        self._heard_s = self._ready_s = math.inf

    def hear(self, guard: str, follows: str, cause: str, ready: bool, now_s: float) -> None:
        """Take a guard's answer to a heartbeat: the fields of a GuardStatus."""
        if not self.guard and follows in ("", self.identity):
            self.guard = guard
            self._ready_s = math.inf
        if guard != self.guard:
            return
        self._heard_s = now_s
        self._cause = cause if follows == self.identity else ""
        if follows == self.identity:
            self._ready_s = min(self._ready_s, now_s) if ready else math.inf
        elif follows:
            self.guard = ""

    def objection(self, now_s: float) -> str:
        """Why the node must not arm, if there is a reason."""
        ready = not self.fault(now_s) and now_s - self._ready_s > SETTLE_S
        if self._required and not ready:
            return "no guard node is ready; start one, or set require_guard to false"
        return ""

    def fault(self, now_s: float) -> str:
        """Why the node must disarm, if it must. A lost guard is dropped, to admit another."""
        if self.guard:
            lost = self._life_of(self.guard) in (Life.ENDED, Life.SUSPENDED)
            if lost or now_s - self._heard_s > GUARD_SILENT_S:
                self.guard = self._cause = ""
        if self._cause:
            return f"the guard has stepped in, as {self._cause}"
        return "the guard has stopped" if self._required and not self.guard else ""
