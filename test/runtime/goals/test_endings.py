"""How each sort of goal is refused, reached, timed out and stopped. Time is simulated."""

import threading

import numpy as np
import pytest
from support.pilot_rig import Rig, setup_of
from support.robots import Base, SaggingArm

from psm_ros import InputError
from psm_ros.runtime.goals.keeper import Ending


@pytest.fixture(scope="module")
def setup(base_model):
    return setup_of(base_model)


def armed_rover(setup):
    rig = Rig(setup, Base(), {"linear.x": 0.0, "angular.z": 0.0})
    rig.run(1.5)
    rig.arm()
    return rig


def pursue(rig, seconds, values=None, **fields):
    endings = []
    assert not rig.goal(values, lambda *ending: endings.append(ending), **fields)
    rig.run(seconds)
    return endings


def test_a_pose_in_the_body_frame_is_reached_and_the_robot_rests(setup):
    rig = armed_rover(setup)
    for _ in range(2):
        assert pursue(rig, 8, pose=[0.5, 0, 1], frame_id="base_link") == [(Ending.REACHED, "")]
    assert rig.robot.pose == pytest.approx([0.5 + 0.5 * np.cos(1), 0.5 * np.sin(1), 2], abs=0.09)
    assert rig.pilot.armed and not any(rig.command.values())


def test_a_pose_that_cannot_be_reached_times_out(setup):
    rig = armed_rover(setup)
    endings = pursue(rig, 34, pose=[0.3, 0], command_min=[0, 0.2], command_max=[0, 0.3])
    assert [ending for ending, _ in endings] == [Ending.TIMED_OUT]
    assert rig.pilot.armed and not any(rig.command.values())


def test_goals_are_in_the_frame_of_the_odometry_that_is_heard(setup):
    rig = armed_rover(setup)
    locator = rig.pilot.driver.locator

    def odometry(x):
        locator.hear(rig.pilot.tracker.frame.stamp_ns, "map", np.add(rig.robot.pose, [x, 0, 0]))

    rig.run(0.2, lambda: odometry(5))
    endings = pursue(rig, 0, pose=[5.6, 0], frame_id="map")
    rig.run(4, lambda: odometry(5))
    assert endings == [(Ending.REACHED, "")] and rig.robot.pose[0] == pytest.approx(0.6, abs=0.03)

    endings = pursue(rig, 1, pose=[8, 0])
    rig.run(0.15, lambda: odometry(0))
    assert endings == [(Ending.STOPPED, "the odometry jumped")] and not any(rig.command.values())


def test_a_position_is_reported_once_and_then_held(sagging_model):
    setpoints = dict.fromkeys((f"position.{joint}" for joint in SaggingArm.joints), 0.3)
    rig = Rig(setup_of(sagging_model), SaggingArm((0.3, 0.3, 0.3)), setpoints)
    rig.run(1.5)
    rig.arm()
    assert pursue(rig, 3, {"position.shoulder": 0.6}) == [(Ending.REACHED, "")]
    assert rig.pilot.driver.goal and rig.pilot.goals.left_s == np.inf


def test_stated_limits_take_a_joint_beyond_the_recordings_or_keep_it_short(sagging_model):
    def elbow_after(goal, **options):
        setpoints = dict.fromkeys((f"position.{joint}" for joint in SaggingArm.joints), 0.3)
        rig = Rig(setup_of(sagging_model, **options), SaggingArm((0.3, 0.3, 0.3)), setpoints)
        rig.run(1.5)
        rig.arm()
        refusal = rig.goal({"position.elbow": goal})
        rig.run(4)
        return refusal or rig.robot.position[1]

    assert "what the recordings cover" in elbow_after(1.15)
    assert "outside its limits" in elbow_after(0.6, limits=["position.elbow=..0.5"])
    wide = {"limits": ["position.elbow=-1..1.3"], "command_max": [1, 1.3]}
    assert elbow_after(1.15, **wide) == pytest.approx(1.15, abs=0.02)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"pose": [1, 0], "frame_id": "map"}, "its frame is 'map'"),
        ({"pose": [1, 0, np.nan]}, "no NaN"),
        ({"pose": [1, 0], "values": {"linear.x": 0.1}}, "not two of those"),
        ({"path": ([[0, 0], [np.inf, 0]], 0.0)}, "NaN or infinity"),
        ({"pose": [1, 0], "limits": ["linear.x<0.2"]}, "name=least..greatest"),
        ({"values": {"linear.x": 0.3}, "limits": ["linear.x=..0.2"]}, "outside its limits"),
        ({"costs": ["os:abort"]}, "unknown cost 'os:abort'"),
    ],
)
def test_a_bad_goal_stops_the_last_one(setup, fields, cause):
    rig = armed_rover(setup)
    endings = pursue(rig, 1, pose=[2, 0])
    assert cause in rig.goal(**fields)
    assert endings[0][0] is Ending.STOPPED and cause in endings[0][1]
    assert not rig.pilot.armed and not any(rig.command.values())


FAULT = threading.Event()
RELEASE = threading.Event()


def raises(paths):
    return paths["/odom/linear.x"] * (1 / (not FAULT.is_set())) * 0


def exits(paths):
    return exit() if FAULT.is_set() else 0 * paths["/odom/linear.x"]


def gives_nan(paths):
    return paths["/odom/linear.x"] * (np.nan if FAULT.is_set() else 0)


def stalls(paths):
    RELEASE.wait(30 * FAULT.is_set())
    return 0 * paths["/odom/linear.x"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raises", "ZeroDivision"),
        ("exits", "SystemExit"),
        ("gives_nan", "NaN"),
        ("stalls", "stalled"),
    ],
)
def test_a_cost_that_breaks_down_stops_the_robot(base_model, name, cause):
    FAULT.clear()
    RELEASE.clear()
    rig = armed_rover(setup_of(base_model, costs=[f"{__name__}:{name}"]))
    endings = pursue(rig, 1, pose=[2, 0])
    assert rig.command["linear.x"] > 0.2
    FAULT.set()
    rig.run(0.05)
    RELEASE.set()
    assert not rig.pilot.armed and not any(rig.command.values())
    assert cause in rig.pilot.reason and name in endings[0][1]


def test_limits_and_costs_that_nothing_would_keep_are_refused(base_model):
    with pytest.raises(InputError, match="only the planner"):
        setup_of(base_model, explore=True, limits=["linear.x=0..1"])
    with pytest.raises(InputError, match="cannot import the cost nowhere:cost"):
        setup_of(base_model, costs=["nowhere:cost"])
