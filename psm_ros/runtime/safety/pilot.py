"""The state machine that decides when commands are sent. Nothing else in a policy node sends any.

    DISARMED --arm--> HOLDING --the driver has a command--> MOVING
        ^                |  ^                                 | |
        |                |  +--the goal expires or ends-------+ |
        +--a fault, another sender, a refused goal, disarm------+

1. DISARMED sends nothing, once the safe command has been repeated. Only `arm` leaves it.
2. HOLDING sends the safe command only. It is the same one each time, so that nothing creeps.
3. MOVING sends the driver's commands, within the limits on their values and their rates.
4. Leaving MOVING, or disarming, sends the safe command at once.
5. A goal ends on disarming, and when its time is up. A route also ends once it is reached.

`tick` must be called every TICK_S. Every fault is looked for there, and again before each command.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np

from psm_ros.control.limits import Bounds, Limits, widened
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.quantities import POSITION
from psm_ros.data.messages.readers import Content
from psm_ros.runtime.goals.goal import Goal
from psm_ros.runtime.goals.keeper import Ending, GoalKeeper, Report
from psm_ros.runtime.safety.commands import Commands, Messages
from psm_ros.runtime.safety.drivers import Driver
from psm_ros.runtime.safety.guard import GuardLink
from psm_ros.runtime.safety.senders import Senders, final_values
from psm_ros.runtime.safety.timing import HUNG_S, REPEATS, AwakeClock
from psm_ros.runtime.safety.watchdog import Watchdog
from psm_ros.runtime.tracking.tracker import Tracker


class State(Enum):
    DISARMED = auto()
    HOLDING = auto()
    MOVING = auto()


class World(NamedTuple):
    """All that the pilot knows of time and processes, and all that it does to the robot."""

    steady_s: Callable[[], float]
    clock_ns: Callable[[], int]  # the node's ROS time, which may be simulated
    interruption: Callable[[], str]  # says so if this process or its launch has been suspended
    send: Callable[[Messages, Messages], None]  # takes the commands in force, and the new ones


@dataclass(eq=False)
class Pilot:
    tracker: Tracker
    driver: Driver
    limits: Limits
    commands: Commands
    watchdog: Watchdog
    guard: GuardLink
    _world: World

    def __post_init__(self) -> None:
        self.state = State.DISARMED
        self.reason = "it has not been armed"
        self.now_s = AwakeClock(self._world.steady_s)
        self._senders = Senders(self.tracker.spec.period_s)
        self._last: Messages = {}  # the commands in force
        self._stop: Messages = {}
        self._repeats = 0  # of `_stop`, that are still to be sent
        self.goals = GoalKeeper(self.driver, self._world.clock_ns())
        self._ticked_s = self._world.steady_s()
        self._stamp_ns = 0  # of the last frame

    @property
    def armed(self) -> bool:
        return self.state is not State.DISARMED

    def arm(self) -> None:
        """Go to HOLDING without sending anything, or raise InputError to say why not."""
        self.tick()
        if self.armed:
            raise InputError("it is armed already")
        now_s = self.now_s()
        if cause := (
            self.driver.objection
            or self.guard.objection(now_s)
            or self._senders.objection(now_s)
            or self._start_objection()
            or self.watchdog.objection(now_s, self._world.clock_ns())
        ):
            raise InputError(cause)
        self.watchdog.start()
        self.state = State.HOLDING
        self.reason = ""
        self._repeats = 0

    def disarm(self, reason: str, taken: str = "") -> None:
        """No safe command goes to `taken`, a topic that another sender has just written."""
        if self.armed:
            self._halt(State.DISARMED, taken)
            self.reason = reason
        self.goals.end(Ending.STOPPED, reason)

    def give(self, goal: Goal | None, report: Report | None = None) -> None:
        """A new goal, or None to withdraw the present one. On InputError, call `refuse`.

        `report` is called once, with how the goal ended.
        """
        if report and not (goal and self.armed):
            raise InputError("the node is not armed" if goal else "it asks for nothing")
        self.goals.age(self._world.clock_ns())
        if goal:
            self.goals.begin(goal, report)
        else:
            self._end_goal(Ending.CANCELED, "it was withdrawn")

    def refuse(self, error: InputError) -> None:
        """A goal that is refused must not leave the robot pursuing the last one."""
        self.disarm(f"a goal was refused: {error}")
        self.reason = f"a goal was refused: {error}"

    def hear(self, topic: str, content: Content, relayed: bool = False) -> None:
        """Take any message. A `relayed` one is from beyond a mux that this node writes to."""
        values, duration_s = final_values(content)
        now_s = self.now_s()
        self.watchdog.hear(topic, values, now_s)
        if topic not in self.commands.topics:
            self.commands.hear_reading(topic, values, now_s)
            return
        if relayed:
            if self.armed and self._senders.may_be_relayed(topic, values):
                return
        elif self._senders.is_ours(topic, values):
            return
        else:
            self._senders.heard_other(topic, now_s + duration_s)
        # Their setpoints have replaced ours, and must not be overwritten by a stop.
        taken = topic if values and self.commands.has_positions(topic) else ""
        if self.armed or not relayed:
            self.disarm(f"another sender wrote to {topic}", taken)
        self._stop.pop(taken, None)
        self.commands.hear_command(topic, values, now_s + duration_s)

    def observe(self, frame: Frame) -> None:
        """Call with every frame that the filter has taken."""
        if frame.first and self._stamp_ns not in (0, frame.stamp_ns):
            self.disarm("the clock jumped, or the readings broke off")
            self.commands.distrust_setpoints()
        self._stamp_ns = frame.stamp_ns
        self.watchdog.stepped(frame, self._world.clock_ns())
        self.commands.step(frame.action, self.now_s())
        self.driver.observe(frame)

    def reset(self) -> None:
        self.disarm("it was reset")
        self._stamp_ns = 0

    def tick(self) -> None:
        if self._repeats:
            self._repeats -= 1
            self._send(self._stop)
        self._check()
        self._ticked_s = self._world.steady_s()
        if not self.armed:
            for topic in self.commands.forget_stale_setpoints(self.now_s()):
                self.tracker.aligner.forget_command(topic)
            self.tracker.aligner.assume(self.commands.action_of(self.commands.stops).tolist())

    def step(self) -> Messages:
        """Command the step after the newest frame, if armed. Returns what was sent, or would be."""
        self._check()
        before = self._last if self.state is State.MOVING else self._present()
        last = self.commands.action_of(before)
        if self.state is not State.MOVING:
            self.driver.reset()
        wanted = self._propose(last)
        self._check()  # the driver took time
        if wanted is None or (self.driver.needs_goal and not self.driver.goal):
            if self.state is State.MOVING:
                self._halt(State.HOLDING)
            elif self.armed:
                self._send(self.safe_command())
            return self.safe_command()
        # From outside the range, such as from rest, it comes in at the rate limit.
        action = widened(self.limits, last).apply(wanted, last)
        messages = self.commands.with_action(before, action)
        if self.state is State.HOLDING:
            self.commands.begin_motion()
            self.state = State.MOVING
            self._repeats = 0
        if self.armed:
            self._send(messages, before)
            self._attempt(self.driver.think)
        return messages

    def safe_command(self) -> Messages:
        return self.commands.safe(self.state is State.MOVING, self.now_s())

    def _check(self) -> None:
        """Disarm on any fault, and end a goal whose time is up."""
        now_s = self.now_s()
        stalled_s = self._world.steady_s() - self._ticked_s
        self.watchdog.read_clock(self._world.clock_ns())
        cause = (
            self._world.interruption()
            or (f"the node stalled for {stalled_s:.2f} s" if stalled_s > HUNG_S else "")
            or self.guard.fault(now_s)
            or self.watchdog.fault(now_s)
        )
        if cause and self.armed:
            self.disarm(cause)
        self.goals.age(self._world.clock_ns())
        if verdict := self.goals.verdict():
            self._end_goal(*verdict)

    def _end_goal(self, ending: Ending, reason: str) -> None:
        if self.state is State.MOVING and self.driver.needs_goal:
            self._halt(State.HOLDING)
        self.goals.end(ending, reason)

    def _halt(self, state: State, taken: str = "") -> None:
        self._stop = {topic: m for topic, m in self.safe_command().items() if topic != taken}
        self.state = state
        self._repeats = REPEATS - 1
        self._send(self._stop)

    def _present(self) -> Messages:
        frame = self.tracker.frame
        assumed = frame.action if frame and self.tracker.assuming else None
        return self.commands.present(assumed, self.now_s())

    def _start_objection(self) -> str:
        """A joint that is outside the limits would be pulled into them."""
        present = self._present()
        for topic, values in present.items():
            if unknown := [name for name, value in values.items() if math.isnan(value)]:
                return (
                    f"no value to hold is known for {topic}/{unknown[0]}: no reading is known to "
                    "be its joint's position, and no setpoint has been heard"
                )
        start = self.commands.action_of(present)
        limits = Bounds(self.limits.low, self.limits.high)
        outside = limits.excess(start) * (self.commands.interfaces == POSITION)
        if not outside.any():
            return ""
        column = int(outside.argmax())
        name = self.tracker.spec.action_names[column]
        return f"{name} is at {start[column]:.3g}, outside its limits of {limits.describe(column)}"

    def _propose(self, last: Floats) -> Floats | None:
        """The driver's next action, or None if it has nothing to do or breaks down."""
        if np.isnan(last).any():
            self.disarm("a joint's setpoint is no longer known")
            return None
        wanted = self._attempt(partial(self.driver.act, last))
        if wanted is not None and not np.isfinite(wanted).all():
            self.disarm(f"the {self.driver.name} gave a value that is not finite")
            return None
        return wanted

    def _attempt[Result](self, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except (ArithmeticError, ValueError) as error:
            self.disarm(f"the {self.driver.name} failed: {error}")
            return None

    def _send(self, messages: Messages, before: Messages | None = None) -> None:
        """A motion starts from the commands `before`. A safe command starts from itself."""
        now_s = self.now_s()
        self._last = messages
        self._senders.sent(messages)
        self.commands.sent(messages, now_s)
        if messages:
            self.watchdog.commanded(now_s)
        self._world.send(before or messages, messages)
