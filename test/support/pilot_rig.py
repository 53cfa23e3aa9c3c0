"""A robot, a pilot and a guard in simulated time, wired as the nodes wire them, but without ROS."""

from collections import deque

import numpy as np

import psm_ros
from psm_ros import InputError
from psm_ros.core.processes.identity import Life
from psm_ros.runtime.goals.goal import make_goal
from psm_ros.runtime.safety.guard import Guard, GuardLink
from psm_ros.runtime.safety.pilot import World
from psm_ros.runtime.safety.setup import Options, Setup
from psm_ros.runtime.safety.timing import TICK_S, AwakeClock
from support.robots import Base

TIME_STEP_S = 0.01
EPOCH_NS = 10**18


def setup_of(path, **options):
    source = psm_ros.load(path)
    return Setup(source, source.spec, Options(**{"samples": 64} | options))


class Rig:
    """The robot obeys the last command for ever, so that only a safe command can stop it."""

    def __init__(self, setup, robot, command):
        self.robot = robot
        self.command = dict(command)
        spec = setup.tracker.spec
        self.topic = spec.actions[0].topic
        self._sensor = spec.observations[0].topic
        self._time_steps = self.clock_offset_ns = 0
        self.lives = {"node": Life.RUNNING, "guard": Life.RUNNING}
        self.stalled = self.silent = self.resumed = False
        self.sent = []  # the time, the sender and the values of each command
        self._inbox = deque()
        self.guard = Guard("guard", self.lives.get)
        self._guard_now_s = AwakeClock(self._steady_s)
        world = World(self._steady_s, self._clock_ns, self._interruption, self._send)
        self.pilot = setup.pilot(GuardLink("node", self.lives.get, required=True), world)

    @property
    def time_s(self):
        return self._time_steps * TIME_STEP_S

    @property
    def node_runs(self):
        return self.lives["node"] is Life.RUNNING and not self.stalled

    def arm(self):
        self.pilot.arm()
        self._beat()

    def goal(self, values=None, report=None, **fields):
        """`values` by the reading's field. Returns why it was refused, if it was."""
        names = [name if "/" in name else f"{self._sensor}/{name}" for name in values or ()]
        pilot = self.pilot
        numbers = np.column_stack(list(values.values())).ravel() if values else ()
        try:
            goal = make_goal(pilot.tracker.spec, pilot.limits, 0, names, numbers, **fields)
            pilot.give(goal, report)
        except InputError as error:
            pilot.refuse(error)
            return str(error)
        return ""

    def publish(self, sender, values):
        self.command |= values
        self.sent.append((self.time_s, sender, values))
        self._inbox.append((self.topic, 0, self._clock_ns(), values))

    def run(self, seconds, each=lambda: None):
        for _ in range(round(seconds / TIME_STEP_S)):
            self._time_steps += 1
            if not self._time_steps % round(self.robot.period_s / TIME_STEP_S):
                self._step_robot()
            ticks = not self._time_steps % round(TICK_S / TIME_STEP_S)
            if self.node_runs:
                self._serve()
                if ticks:
                    self.pilot.tick()
                    self._beat()
            if ticks and self.lives["guard"] is Life.RUNNING:
                for values in self.guard.tick(self._guard_now_s()):
                    self.publish("guard", values)
                    self._answer()
            each()

    def _step_robot(self):
        reading = self.robot.step(list(self.command.values()))
        if isinstance(self.robot, Base):
            names = "linear.x", "angular.z"
        else:
            names = [f"position.{joint}" for joint in self.robot.joints]
        if not self.silent:
            values = dict(zip(names, reading.tolist(), strict=True))
            self._inbox.append((self._sensor, self._clock_ns(), self._clock_ns(), values))

    def _serve(self):
        stepped = False
        while self._inbox:
            topic, *message = self._inbox.popleft()
            if topic == "guard":
                self.pilot.guard.hear(*message, self.pilot.now_s())
                continue
            self.pilot.hear(topic, message[-1])
            for frame in self.pilot.tracker.take(topic, *message):
                self.pilot.observe(frame)
                stepped = True
        if stepped and self.pilot.armed:
            self.pilot.step()

    def _beat(self):
        if self.lives["guard"] is Life.RUNNING:
            pilot = self.pilot
            safe = list(self.pilot.safe_command().values())
            self.guard.hear("node", pilot.guard.guard, pilot.armed, safe, self._guard_now_s())
            self._answer()

    def _answer(self):
        self._inbox.append(("guard", "guard", self.guard.node, self.guard.cause, True))

    def _send(self, _, messages):
        for values in messages.values():
            self.publish("node", values)

    def _steady_s(self):
        return self.time_s

    def _clock_ns(self):
        return EPOCH_NS + self._time_steps * round(TIME_STEP_S * 1e9) + self.clock_offset_ns

    def _interruption(self):
        resumed = self.resumed
        self.resumed = False
        return "the node was suspended" if resumed else ""
