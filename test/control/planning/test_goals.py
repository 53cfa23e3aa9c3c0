"""Poses, paths, targets, limits and costs, through `Planner.act`."""

import numpy as np
import pytest
from support import planning
from support.robots import Base
from support.skid_steer import SkidSteer

import psm_ros
from psm_ros import InputError, Planner, Route


@pytest.fixture(scope="module")
def base(base_model):
    return psm_ros.load(base_model)


@pytest.fixture(scope="module")
def skid(skid_model):
    return psm_ros.load(skid_model)


@pytest.fixture(scope="module")
def pendulum():
    return planning.pendulum_model(quick=True)


@pytest.mark.parametrize("goal", [(1.2, -0.8, 2.5), (0, 0.15, 0), (-1, 0.2, np.nan)])
def test_a_rover_comes_to_rest_at_a_pose(base, goal):
    poses, commands, reached = planning.travel(base, Base(), Route.to(*goal), 500, samples=200)
    assert reached and not commands[-10:].any()
    assert np.hypot(*(poses[-1, :2] - goal[:2])) < 0.05
    assert not abs(poses[-1, 2] - goal[2]) > np.radians(5)


def test_a_slipping_rover_drives_a_whole_loop(skid):
    angles = np.linspace(0, 2 * np.pi, 40)
    loop = Route(0.8 * np.c_[np.sin(angles), 1 - np.cos(angles)], speed=0.3)
    poses, _, reached = planning.travel(skid, SkidSteer(5), loop, 600, true_pose=True, samples=100)
    assert reached and poses[:, 1].max() > 1.55
    assert np.quantile(abs(np.hypot(poses[:, 0], poses[:, 1] - 0.8) - 0.8), 0.9) < 0.02


def test_a_speed_that_the_robot_cannot_reach_cuts_no_corner(base):
    hairpin = Route([[0, 0], [1, 0], [1, 0.6], [0, 0.6]], speed=50)
    poses, _, reached = planning.travel(base, Base(), hairpin, 500, samples=100)
    assert reached and poses[:, 0].max() > 0.9


def test_a_limit_on_speed_is_kept_with_a_margin(base):
    bounds = {"linear.x": (-0.1, 0.25)}
    poses, _, reached = planning.travel(
        base, Base(), Route.to(1.5, 0, 0), bounds=bounds, samples=200
    )
    speeds = np.hypot(*np.diff(poses[:, :2], axis=0).T) / Base.period_s
    assert reached and 0.2 < speeds.max() < 0.25


def steer(model, robot, reference, steps=80, **options):
    live = model.filter()
    planner = Planner(model, live, samples=100, **options)
    command, speeds = np.zeros(2), []
    for step in range(steps):
        live.update(command, robot.step(command))
        command = planner.act(reference, command) if step > 20 else command
        speeds.append(robot.body.copy())
    return np.array(speeds)


def test_a_goal_and_a_limit_on_a_target_hold_for_the_true_speed(skid):
    turn = "/ground_truth/angular.z"
    assert steer(skid, SkidSteer(1), {turn: 0.4})[-30:, 2].mean() == pytest.approx(0.4, abs=0.02)
    limited = steer(skid, SkidSteer(1), {turn: 0.4}, bounds={turn: (-1, 0.3)})
    assert 0.2 < limited[:, 2].max() < 0.3


def test_a_limit_that_is_already_passed_causes_no_motion(skid):
    speeds = steer(skid, SkidSteer(1), {"/odom/linear.x": 0}, bounds={"/odom/linear.x": (0.2, 1)})
    assert abs(speeds[:, 0]).max() < 0.04


def test_a_cost_keeps_it_out_of_a_place(base):
    def keep_out(paths):
        return 1e3 * np.maximum(0.35 - np.hypot(paths.poses[..., 0] - 1, paths.poses[..., 1]), 0)

    route = Route.to(2, 0.05, 0)
    poses, _, reached = planning.travel(base, Base(), route, costs=[keep_out], samples=300)
    assert reached and np.hypot(poses[:, 0] - 1, poses[:, 1]).min() > 0.3


def test_it_swings_a_weak_pendulum_up(pendulum):
    assert abs(planning.swing(pendulum, 0, steps=130, samples=400)[-30:]).max() < 0.1


def test_a_cost_alone_swings_it_up(pendulum):
    costs = {lambda paths: 1 - paths.readings[..., 0]: 1, "effort": 1e-3}
    assert abs(planning.swing(pendulum, 0, None, 100, costs=costs, samples=400)[-20:]).min() < 0.3


@pytest.mark.parametrize(
    ("cost", "cause"),
    [
        (lambda paths: 1 / 0, "raised ZeroDivisionError"),
        (lambda paths: paths["linear.y"], "unknown name 'linear.y'"),
        (lambda paths: paths.readings[:, 0, 0] * np.nan, "gave NaN"),
        (lambda paths: paths.readings, "gave shape"),
        (lambda paths: paths.actions.fill(9), "read-only"),
        (lambda paths: np.full(len(paths.actions), np.inf), "forbid every plan"),
    ],
)
def test_a_broken_cost_gives_no_action(base, cost, cause):
    with pytest.raises(InputError, match=cause):
        Planner(base, base.filter(), samples=20, costs=[cost]).act(None, [0, 0])


@pytest.mark.parametrize(
    ("options", "reference", "cause"),
    [
        ({}, None, "needs costs"),
        ({}, Route.to(1, 0), "needs the present pose"),
        ({}, {"height": 1}, "unknown name 'height'"),
        ({"costs": ["efort"]}, None, "Did you mean 'effort'"),
        ({"bounds": {"/odom/linear.x": (1, 0)}}, None, "a least value and a greater one"),
        ({"samples": 10**6}, None, "from 2 to 8192"),
    ],
)
def test_what_cannot_be_planned_is_refused(base, options, reference, cause):
    with pytest.raises(InputError, match=cause):
        Planner(base, base.filter(), **options).act(reference, [0, 0])
