"""A policy node's sources of commands, behind one interface."""

from psm_ros.control.explorer import Explorer
from psm_ros.control.policy import Actor
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.runtime.goals.goal import Goal


class Driver:
    name: str
    objection = ""  # why the node must not arm, if there is a reason
    needs_goal = False
    goal: Goal | None = None

    @property
    def has_arrived(self) -> bool:
        return False

    @property
    def obstacle(self) -> str:
        """Why the goal can be pursued no further, if it cannot."""
        return ""

    def accept(self, goal: Goal) -> float:
        """Take a goal, and return the seconds that it lasts. Raises InputError to refuse it."""
        raise InputError(f"the {self.name} takes no goals")

    def start(self) -> None:
        """Called for each new pilot."""
        self.goal = None

    def think(self) -> None:
        """Called once its command has been sent, for work that need not delay that."""

    def observe(self, frame: Frame) -> None:
        """Called after each step of the filter."""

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

    def __init__(self, live: Actor) -> None:
        self._live = live

    def act(self, last: Floats) -> Floats:
        return self._live.act()


class ExplorerDriver(Explorer, Driver):
    name = "explorer"
