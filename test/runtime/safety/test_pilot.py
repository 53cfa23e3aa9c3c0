"""What the pilot does to a rover and to a sagging arm. Time is simulated."""

import numpy as np
import pytest
from support import robots
from support.pilot_rig import Rig, setup_of
from support.robots import Base, SaggingArm

from psm_ros import InputError
from psm_ros.core.processes.identity import Life
from psm_ros.core.spec import Spec
from psm_ros.runtime.safety.drivers import Driver
from psm_ros.runtime.safety.guard import Guard, GuardLink
from psm_ros.runtime.safety.joint import Joint
from psm_ros.runtime.safety.senders import Senders
from psm_ros.runtime.safety.setup import Options, Setup
from psm_ros.runtime.tracking.unfitted import Unfitted

ENTRIES = [f"position.{joint}" for joint in SaggingArm.joints]


def rover(setup):
    rig = Rig(setup, Base(), {"linear.x": 0.0, "angular.z": 0.0})
    rig.run(1.5)
    return rig


def arm(setup, setpoint=(0.2, -0.3, 0.3), load=1.0):
    """From cold: nobody has published its setpoint."""
    rig = Rig(setup, SaggingArm(setpoint, load=load), dict(zip(ENTRIES, setpoint, strict=True)))
    rig.run(1.5)
    return rig


class Scripted(Driver):
    name = "script"

    def __init__(self, *proposals):
        self._proposals = iter(proposals)

    def act(self, last):
        return np.array(next(self._proposals)())


@pytest.mark.parametrize(
    ("bad", "cause"), [(lambda: [np.nan, 0], "not finite"), (lambda: 1 / 0, "the script failed")]
)
def test_a_driver_that_breaks_down_stops_the_robot(base_model, bad, cause):
    setup = setup_of(base_model, command_min=[-1], command_max=[1], max_rate=[8, 12])
    setup.driver = Scripted(*[lambda: [9.0, -9.0]] * 3, bad, lambda: [9.0, 9.0])
    rig = rover(setup)
    rig.arm()
    rig.run(0.5)
    sent = [list(values.values()) for _, _, values in rig.sent]
    np.testing.assert_allclose(sent, [[0.4, -0.6], [0.8, -1], [1, -1], *[[0, 0]] * 3], atol=1e-6)
    assert not rig.pilot.armed
    assert cause in rig.pilot.reason


def test_a_goal_on_speed_does_not_turn_the_rover(base_model):
    rig = rover(setup_of(base_model))
    rig.arm()
    rig.goal({"linear.x": 0.2}, duration_s=30)
    rig.run(31)
    assert rig.robot.distance == pytest.approx(6, abs=0.05)
    assert rig.robot.heading == 0
    assert rig.pilot.armed and not any(rig.command.values())


def test_a_path_lasts_to_its_end_and_no_longer(base_model):
    rig = rover(setup_of(base_model))
    rig.arm()
    rig.goal({"linear.x": np.linspace(0, 0.3, 40)})
    rig.run(1.95)
    assert rig.command["linear.x"] > 0.25
    rig.run(0.1)
    assert rig.command["linear.x"] == 0


def test_a_rover_that_was_never_recorded_at_rest_can_stop(tmp_path):
    rig = rover(setup_of(robots.fitted(tmp_path, robots.base_rows((0.2, -1), (0.5, 1)))))
    rig.run(3)
    rig.arm()
    rig.goal({"linear.x": 0.3}, duration_s=5)
    rig.run(2)
    assert rig.robot.speed[0] == pytest.approx(0.3, abs=0.01)
    assert not rig.goal({"linear.x": 0.0})
    rig.run(0.1)
    assert not any(rig.command.values())
    assert "recordings cover" in rig.goal({"linear.x": 0.1})


def test_stated_limits_widen_what_may_be_asked(base_model):
    assert "recordings cover" in rover(setup_of(base_model)).goal({"linear.x": 0.7})
    rig = rover(setup_of(base_model, command_max=[0.8, 1.0]))
    assert not rig.goal({"linear.x": 0.7})
    assert "recordings cover" in rig.goal({"linear.x": 50.0})


def test_it_does_not_arm_on_commands_that_were_not_learned(tmp_path):
    rig = rover(setup_of(robots.fitted(tmp_path, robots.base_rows(feedback=True))))
    with pytest.raises(InputError, match="followed the readings too closely"):
        rig.arm()


@pytest.mark.parametrize("setpoint", [(0.2, -0.3, 0.3), (-0.7, 0.6, 0.8)])
def test_from_cold_only_the_joint_of_the_goal_moves_and_no_faster_than_in_training(
    sagging_model, setpoint
):
    rig, path = arm(setup_of(sagging_model), setpoint), []
    start = rig.robot.position
    rig.arm()
    rig.run(1)
    assert not rig.sent
    rig.goal({"position.shoulder": 0.7})
    rig.run(5, lambda: path.append(rig.robot.position))
    assert path[-1][0] == pytest.approx(0.7, abs=0.005)
    assert np.abs(path - start)[:, 1:].max() < 0.02
    assert np.abs(np.diff(path, axis=0)).max() / SaggingArm.period_s < 1
    assert all(list(values) == ENTRIES for _, _, values in rig.sent)


@pytest.mark.parametrize("load", [1.0, 1.5])
def test_stops_do_not_let_the_arm_creep(sagging_model, load):
    rig = arm(setup_of(sagging_model, surprise_threshold=99.0), load=load)
    rig.arm()
    rig.goal({"position.shoulder": 0.5})
    rig.run(3)
    held = rig.robot.position
    for _ in range(5):
        rig.pilot.disarm("it was told to")
        rig.run(0.5)
        rig.arm()
        rig.run(0.5)
    np.testing.assert_allclose(rig.robot.position, held, atol=0.005)


@pytest.mark.parametrize("after_s", [0.3, 0.6, 1.0])
@pytest.mark.parametrize("sender", ["node", "guard"])
def test_a_stop_in_mid_motion_holds_the_arm_where_it_is(sagging_model, after_s, sender):
    """Its last setpoint is 0.07 rad ahead, and its measured position 0.1 rad below."""
    rig = arm(setup_of(sagging_model), (-0.6, 0.0, 0.3))
    rig.arm()
    rig.goal({"position.shoulder": 0.8})
    rig.run(after_s)
    stopped = rig.robot.position
    if sender == "node":
        rig.pilot.disarm("it was told to")
    else:
        rig.lives["node"] = Life.ENDED
    rig.run(1)
    assert rig.sent[-1][1] == sender
    np.testing.assert_allclose(rig.robot.position, stopped, atol=0.02)


@pytest.mark.parametrize("heard", [True, False])
def test_after_a_jog_arming_leaves_the_arm_there(sagging_model, heard):
    """A goal sent to a trajectory controller's action is not heard on its topic."""
    rig = arm(setup_of(sagging_model))
    rig.arm()
    rig.goal({"position.shoulder": 0.5})
    rig.run(2)
    rig.pilot.disarm("it was told to")
    rig.run(1.5)
    for shoulder in np.linspace(rig.command[ENTRIES[0]], -0.4, 60):
        jog = rig.command | {ENTRIES[0]: shoulder}
        rig.publish("person", jog) if heard else rig.command.update(jog)
        rig.run(0.02)
    rig.run(3)
    jogged = rig.robot.position
    rig.arm()
    rig.run(1)
    rig.goal({"position.elbow": 0.0})
    rig.run(2)
    assert rig.robot.position[0] == pytest.approx(jogged[0], abs=0.02)
    assert rig.robot.position[1] == pytest.approx(0, abs=0.005)


def test_a_person_who_takes_the_arm_over_is_not_overruled(sagging_model):
    rig = arm(setup_of(sagging_model))
    rig.arm()
    rig.goal({"position.shoulder": 0.8})
    rig.run(0.31)
    rig.publish("person", theirs := dict(zip(ENTRIES, (0.1, 0.1, 0.3), strict=True)))
    rig.run(1)
    assert "another sender" in rig.pilot.reason
    assert rig.command == theirs


def test_a_start_or_a_goal_that_the_recordings_lack_is_refused(sagging_model):
    rig = arm(setup_of(sagging_model), (3.5, 0.0, 0.3))
    with pytest.raises(InputError, match=r"shoulder is at 3\.\d+, outside its limits"):
        rig.arm()
    assert "= 30 is outside what the recordings cover" in rig.goal({"position.elbow": 30.0})
    assert not rig.sent


def test_exploring_joints_needs_a_speed_and_a_start_within_the_limits(sagging_model):
    spec = setup_of(sagging_model).tracker.spec
    options = Options(command_min=[0.5], command_max=[1.0])
    with pytest.raises(InputError, match="set 'max_rate' too"):
        Setup(Unfitted(spec), spec, options)
    with pytest.raises(InputError, match="outside its limits"):
        arm(Setup(Unfitted(spec), spec, options._replace(max_rate=[1.0]))).arm()


def test_a_joint_that_is_pushed_out_of_the_recorded_range_stops_the_robot(sagging_model):
    rig = arm(setup_of(sagging_model, explore=True))
    rig.arm()
    rig.run(0.5)
    rig.robot.load = 40
    rig.run(0.5)
    assert "the recordings cover" in rig.pilot.reason


def test_a_reading_that_is_old_or_ambiguous_does_not_choose_the_stop():
    joint = Joint(0.02, 0.1)
    for step in range(20):
        joint.command(0.01 * step, 0.0)
        joint.measure("/arm", 0.0, 0.0)  # it is jammed
        joint.step(joint.setpoint, 0.0)
    assert joint.hold(0.05) < 0.1
    assert joint.hold(0.2) == 0.19
    joint.measure("/leader", -2.0, 0.0)
    assert joint.hold(0.05) == 0.19


def test_beyond_a_smoother_our_commands_are_still_ours():
    senders = Senders(0.05)
    for speed in (0.0, 0.1, 0.2, 0.3):
        senders.sent({"/cmd_vel": {"linear.x": speed, "angular.z": 0.0}})
    assert senders.may_be_relayed("/cmd_vel", {"linear.x": 0.17, "angular.z": 0.0})
    assert not senders.may_be_relayed("/cmd_vel", {"linear.x": 0.17, "angular.z": 0.5})


def test_a_guard_follows_only_the_node_that_chose_it():
    guard = Guard("guard", lambda _: Life.UNSEEN)
    assert not guard.hear("stranger", "another guard", True, ["their stop"], 0.0)
    assert guard.hear("node", "guard", True, ["our stop"], 0.0)
    assert not guard.hear("stranger", "guard", False, [], 0.06)
    assert [guard.tick(0.06), guard.tick(0.08)] == [[], ["our stop"]]


def test_a_guard_that_has_not_found_the_robot_does_not_let_it_arm():
    link = GuardLink("node", lambda _: Life.RUNNING, required=True)
    objections = []
    for now_s, ready in ((0.0, False), (5.0, False), (5.1, True), (5.7, True)):
        link.hear("guard", "node", "", ready, now_s)
        objections.append(bool(link.objection(now_s)))
    assert objections == [True, True, True, False]


def test_an_array_of_other_readings_is_never_taken_for_positions():
    kind = "std_msgs/msg/Float64MultiArray"
    fields = ["data.0", "data.1"]
    spec = Spec(
        period_s=0.02,
        observations={"topic": "currents", "type": kind, "fields": fields, "rate_hz": 50},
        actions={"topic": "position_commands", "type": kind, "fields": fields},
    )
    setup = Setup(Unfitted(spec), spec, Options([-9], [9], [1]))
    rig = arm(setup)
    rig.pilot.hear("/currents", {"data.0": 3.0, "data.1": 4.0})
    with pytest.raises(InputError, match="no reading is known to be its joint's position"):
        rig.arm()
