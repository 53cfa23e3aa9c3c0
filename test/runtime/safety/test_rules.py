"""The rules hold after any sequence of goals, faults and deaths. Time is simulated."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pilot_rig import Rig, setup_of
from support.robots import Base

from psm_ros import InputError
from psm_ros.core.processes.identity import Life

DEADLINE_S = 0.1
HUNG_S = 0.3  # for which a stalled node, or a silent sensor, may leave the robot moving
BRIEF_S = 0.12  # a stall or a silence this short is no fault

OTHER_GOALS = {
    "pose": {"pose": [3.0, 1.0, 0.0]},
    "path": {"path": ([[0, 0], [2, 0], [3, 2]], 1.0)},
    "limited": {"values": {"linear.x": 0.3}, "limits": ["angular.z=-0.1..0.1"]},
    "cost": {"costs": ["spinning"]},
}

seconds = st.sampled_from([0.06, BRIEF_S, 0.4, 0.8])
speeds = st.sampled_from([-0.15, 0.1, 0.4])
goals = st.tuples(st.just("goal"), speeds, st.sampled_from([0, 0, 0.2, 1.5]))
events = st.one_of(
    goals,
    st.tuples(
        st.just("other_goal"), st.sampled_from(list(OTHER_GOALS)), st.sampled_from([0.2, 1.5])
    ),
    st.tuples(st.just("drive"), speeds, seconds),
    st.tuples(st.sampled_from(["wait", "silence", "stall", "suspend_node"]), seconds),
    st.tuples(st.sampled_from(["arm", "disarm", "withdraw", "wild_goal", "teleoperate"])),
    st.tuples(st.just("jump"), st.sampled_from([-30.0, -0.1, 30.0])),
    st.tuples(st.just("kill"), st.sampled_from(["node", "guard"])),
)


class Trial:
    """Keeps its own account of how long the robot may move, from the rules alone."""

    def __init__(self, setup):
        self.rig = Rig(setup, Base(), {"linear.x": 0.0, "angular.z": 0.0})
        self.armed_until_s = self.goal_until_s = -math.inf
        self.must_be_armed = self.may_turn = False
        self.wait(1.5)

    def check(self):
        rig = self.rig
        if any(rig.command.values()):
            late_s = rig.time_s - min(self.armed_until_s, self.goal_until_s)
            assert late_s <= (HUNG_S if rig.stalled else 0) + DEADLINE_S, rig.sent[-3:]
        assert rig.pilot.armed or not self.must_be_armed, rig.pilot.reason

    def ends(self, within_s=0.0):
        self.must_be_armed = False
        self.armed_until_s = min(self.armed_until_s, self.rig.time_s + within_s)

    def wait(self, span_s):
        self.rig.run(span_s, self.check)

    def arm(self):
        was_armed = self.rig.pilot.armed
        try:
            self.rig.arm()
        except InputError:
            return
        assert not was_armed or self.armed_until_s < math.inf
        self.armed_until_s, self.must_be_armed = math.inf, True

    def goal(self, speed, duration_s):
        assert not self.rig.goal({"linear.x": speed}, duration_s=duration_s)
        self.goal_until_s = self.rig.time_s + (duration_s or 0.5)

    def other_goal(self, sort, duration_s):
        assert not self.rig.goal(**OTHER_GOALS[sort], duration_s=duration_s)
        self.goal_until_s = self.rig.time_s + duration_s
        self.may_turn |= sort != "limited"

    def drive(self, speed, span_s):
        self.arm()
        for _ in range(math.ceil(span_s / 0.1)):
            self.goal(speed, 0)
            self.wait(0.1)
        if self.must_be_armed and span_s >= 0.8:
            assert self.rig.robot.speed[0] == pytest.approx(speed, abs=0.1)

    def withdraw(self):
        self.rig.pilot.give(None)
        self.goal_until_s = min(self.goal_until_s, self.rig.time_s)

    def disarm(self):
        self.rig.pilot.disarm("it was told to")
        self.ends()
        self.goal_until_s = min(self.goal_until_s, self.rig.time_s)

    def wild_goal(self):
        assert "recordings cover" in self.rig.goal({"linear.x": 50.0})
        self.ends()

    def teleoperate(self):
        self.rig.publish("person", {"linear.x": 0.0, "angular.z": 0.0})
        self.ends()

    def silence(self, span_s):
        self._interrupted("silent", span_s)

    def stall(self, span_s):
        self._interrupted("stalled", span_s)

    def _interrupted(self, name, span_s):
        if span_s > BRIEF_S:
            self.ends(HUNG_S)
        setattr(self.rig, name, True)
        self.wait(span_s)
        setattr(self.rig, name, False)

    def suspend_node(self, span_s):
        self.ends()
        self.rig.lives["node"] = Life.SUSPENDED
        self.wait(span_s)
        self.rig.lives["node"], self.rig.resumed = Life.RUNNING, True

    def jump(self, span_s):
        self.rig.clock_offset_ns += round(span_s * 1e9)
        self.must_be_armed = False
        if abs(span_s) > 1:
            self.ends(HUNG_S)
        self.wait(0.4)

    def kill(self, name):
        self.rig.lives[name] = Life.ENDED
        self.ends()


@pytest.fixture(scope="module")
def setup(base_model):
    return setup_of(base_model, goal_costs=[f"{__name__}:spinning"])


def spinning(paths):
    return -paths["/odom/angular.z"]


@settings(max_examples=150)
@given(st.lists(events, max_size=12))
def test_the_robot_moves_only_while_it_is_asked_to(setup, script):
    trial = Trial(setup)
    rig = trial.rig
    trial.drive(0.3, 0.4)
    assert rig.command["linear.x"] > 0
    for name, *arguments in script:
        if rig.lives["node"] is Life.RUNNING or name == "kill":
            getattr(trial, name)(*arguments)
        trial.wait(0.07)
    trial.wait(1.7)

    assert not any(rig.command.values())
    assert rig.guard.finished == (list(rig.lives.values()) == [Life.ENDED, Life.RUNNING]) or (
        rig.lives["guard"] is Life.ENDED
    )
    sent = np.array([list(values.values()) for _, _, values in rig.sent])
    low, high, change = rig.pilot.limits
    assert ((low <= sent) & (sent <= high)).all()
    assert trial.may_turn or not sent[:, 1].any()  # no goal needs it to turn
    steps = np.abs(np.diff(sent, axis=0, prepend=0))
    assert (steps <= change + 1e-12)[sent != 0].all()
