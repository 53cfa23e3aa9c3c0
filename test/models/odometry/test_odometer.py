"""Odometry from a live filter, through dropouts too."""

import json

import numpy as np
import pytest
from support import bags, robots, skid_steer, tumbling
from support.cli import psm

import psm_ros
from psm_ros import InputError
from psm_ros.numerics.rigid import Pose, poses_along


class Rig:
    def __init__(self, path):
        self.model = psm_ros.load(path)
        self.live = self.model.filter()
        self.odometer = psm_ros.Odometer(self.model)

    def run(self, commands, readings):
        """The position after each step."""
        found = []
        for command, reading in zip(commands, readings, strict=True):
            self.live.update(command, reading)
            self.odometer.update(self.live)
            found.append(self.odometer.pose.position)
        return np.array(found)


def base_run(commands):
    base = robots.Base(1)
    readings, twists = [], np.zeros((len(commands), 6))
    for twist, command in zip(twists, commands, strict=True):
        readings.append(base.step(command))
        twist[[0, 5]] = base.speed
    return np.array(readings), np.array([p.position for p in poses_along(Pose(), twists, 0.05)])


def test_it_follows_new_commands_through_a_dropout_without_a_jump(base_model):
    commands = np.repeat([[0.4, 0.5], [0.1, -0.8], [0.45, 0.0], [0.3, 0.3]], 40, 0)
    readings, truth = base_run(commands)
    readings[30:130] = np.nan
    rig = Rig(base_model)
    found, areas = [], []
    for rows in np.split(np.arange(160), [30, 60, 130]):
        found += list(rig.run(commands[rows], readings[rows]))
        areas.append(np.trace(rig.odometer.covariance[:2, :2]))
    assert np.linalg.norm(found - truth, axis=1).max() < 0.05
    assert np.linalg.norm(np.diff(found, axis=0), axis=1).max() < 0.5 * 0.05
    assert 5 * areas[0] < areas[1] < areas[2] / 3
    assert np.linalg.eigvalsh(rig.odometer.covariance).min() > 0


def test_a_parked_robot_stays_put_though_training_never_parked(tmp_path):
    rig = Rig(robots.fitted(tmp_path, robots.base_rows(low=(0.3, 0.4))))
    readings = np.zeros((140, 2))
    readings[40:] = np.nan
    assert not rig.run(np.zeros((140, 2)), readings).any()
    rig.run(np.tile([0.4, 0.5], (20, 1)), readings[-20:])
    np.testing.assert_allclose(rig.odometer.twist[[0, 5]], [0.4, 0.5], atol=0.05)


def test_the_gyroscope_carries_the_turn_without_commands(tmp_path):
    rig = Rig(robots.fitted(tmp_path, bags.rover(1500), "observations: [/odom, /imu]"))
    new = bags.write(tmp_path / "new", bags.rover(120, 5))
    [episode] = psm_ros.read(new, rig.model.spec).episodes
    readings = episode.observations.copy()
    readings[40:, :2] = np.nan
    rig.run(episode.actions, readings)
    turned = np.trapezoid(episode.observations[:, 1], dx=0.05)
    assert abs(2 * np.arcsin(rig.odometer.pose.quaternion[2]) - turned) < 0.03


def test_wheels_that_read_only_a_speed_do_not_stop_a_turn_on_the_spot(tmp_path):
    spec = "observations: [{topic: /odom, fields: linear.x}, {topic: /imu, frame_id: base_link}]"
    rig = Rig(robots.fitted(tmp_path, bags.rover(), spec))
    readings = [0.5 * (name == "/imu/angular_velocity.z") for name in rig.model.observation_names]
    rig.run([None] * 60, [readings] * 60)
    np.testing.assert_allclose(rig.odometer.twist, [0, 0, 0, 0, 0, 0.5], atol=0.01)


def test_the_path_is_where_the_commands_lead(base_model):
    commands = np.repeat([[0.2, 0.0], [0.45, 0.9]], 40, 0)
    readings, truth = base_run(commands)
    rig = Rig(base_model)
    rig.run(commands[:40], readings[:40])
    path = rig.odometer.path(rig.live, commands[40:])
    np.testing.assert_allclose([pose.position for pose in path], truth[39:], atol=0.03)


def test_three_dimensions(tmp_path):
    rig = Rig(robots.fitted(tmp_path, tumbling.rows(1500), "observations: /odom"))
    twists, _, poses = tumbling.tumble(300, 1)
    rig.run([None] * 300, twists)
    np.testing.assert_allclose(rig.odometer.pose.position, poses[-1].position, atol=0.02)
    np.testing.assert_allclose(rig.odometer.pose.rotation, poses[-1].rotation, atol=0.02)


def test_a_true_pose_corrects_the_wheels_and_is_scored(skid_model, tmp_path):
    bag = bags.write(tmp_path / "new", skid_steer.rows(1500, 1))
    page = tmp_path / "report.html"
    drift = json.loads(psm("eval", skid_model, bag, "--json", "--report", page).stdout)["drift"]
    assert drift["model"] < min(0.05, drift["readings"] / 5)
    assert "for each metre" in page.read_text()


def test_targets_are_predicted_ahead(skid_model, tmp_path):
    rig = Rig(skid_model)
    bag = bags.write(tmp_path / "new", skid_steer.rows(400, 1))
    [episode] = psm_ros.read(bag, rig.model.spec).episodes
    misses, held = [], []
    for start in range(0, 360, 20):
        rig.run(episode.actions[start : start + 20], episode.observations[start : start + 20])
        ahead = slice(start + 20, start + 35)
        before = rig.live.belief
        mean, std = rig.live.estimate(episode.actions[ahead])
        np.testing.assert_array_equal(rig.live.belief, before)
        assert (std >= rig.live.estimate().std).all()
        misses.append(mean - episode.targets[ahead])
        held.append(rig.live.estimate().mean - episode.targets[ahead])
    assert np.square(misses).mean() < 0.1 * np.square(held).mean()


def test_a_model_without_a_velocity_has_no_odometry(sagging_model):
    with pytest.raises(InputError, match="no body velocity"):
        psm_ros.Odometer(psm_ros.load(sagging_model))
