"""Recordings of wheeled robots, each with its true pose and the measurements of an EKF."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import DATA
from support import bags, skid_steer

import psm_ros
from psm_ros.core import body
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.spec import Spec
from psm_ros.evaluation.drift import Track, integrated
from psm_ros.models.odometry.twist import TwistSource
from psm_ros.numerics.rigid import rotations
from psm_ros.numerics.units import fill_forward
from psm_ros.numerics.wild import without_wild
from psm_ros.workflows.survey import read_for
from psm_ros.workflows.truth import episodes_with_poses, true_pose_in

CAR_BAGS = [DATA / "rc-car" / "slow.bag", DATA / "rc-car" / "fast.bag"]
CAR_SPEC = {
    "observations": ["/arduino_data_1"],
    "actions": ["/throttle_1", "/steering_1", "/safety_value"],
    "targets": ["/vicon/jetracer1"],
}
CAR_WHEELS = "/arduino_data_1/data.3"


class Run(NamedTuple):
    episode: Episode
    truth: Track  # NaN where it is unknown
    measurements: Floats  # as `ekf.run` takes them


class Robot(NamedTuple):
    name: str
    spec: Spec
    runs: list[Run]
    wheels: list[int]  # the readings that a dropout takes away


def real_robots() -> Iterator[Robot]:
    yield robot("TurtleBot", [DATA / "turtlebot3"])
    yield robot("Husky", [DATA / "clearpath-ros1" / "husky.bag"])
    yield robot("Jackal", [DATA / "clearpath-ros1" / "jackal.bag"])
    yield robot("RC car", CAR_BAGS, CAR_SPEC)


def skid_steer_robot(steps: int, seeds: range) -> Robot:
    with tempfile.TemporaryDirectory() as folder:
        paths = [bags.write(Path(folder, f"run_{k}"), skid_steer.rows(steps, k)) for k in seeds]
        return robot("skid-steer", paths, skid_steer.SPEC)


def robot(name: str, paths: list[Path], typed: dict | None = None) -> Robot:
    """The truth is the pose of a target if it has one, and else the twist that is read."""
    dataset = psm_ros.read(paths, typed)
    spec, episodes = dataset.spec, dataset.episodes
    if spec.targets:
        pose = true_pose_in(paths, spec)
        recordings = read_for(spec, paths, [*spec.targets, pose])
        episodes, poses = episodes_with_poses(recordings, spec, pose)
        truths = [Track(pose[:, :3], rotations(pose[:, 3:])) for pose in poses]
    else:
        picker = TwistSource.of(spec).picker(spec)[0]
        twists = (fill_forward(without_wild(e.observations)) @ picker for e in episodes)
        truths = [integrated(table, spec.period_s) for table in twists]
    names = spec.observation_names
    wheels = [k for k, n in enumerate(names) if "odom/" in n or "wheel" in n or n == CAR_WHEELS]
    rows = _measurements(spec, wheels, episodes, truths[0])
    return Robot(name, spec, list(map(Run, episodes, truths, rows)), wheels)


def _measurements(
    spec: Spec, wheels: list[int], episodes: list[Episode], truth: Track
) -> list[Floats]:
    """The IMU's mounting and gravity's share are found in the first half of the first run.

    Wild values are left out, as robot_localization's rejection thresholds would do.
    """
    tables = [without_wild(episode.observations) for episode in episodes]
    twist = body.find_twist(spec.observations)
    speed, turn = (twist.columns[0], twist.columns[5]) if twist else (wheels[0], None)
    early = np.nan_to_num(tables[0][: len(tables[0]) // 2])
    yaws = np.arctan2(truth.rotations[:, 1, 0], truth.rotations[:, 0, 0])[: len(early)]

    def axis(signal: Floats, kind: str) -> Floats:
        names = enumerate(spec.observation_names)
        axes = [k for k, n in names if k not in wheels and (kind in n or "arduino" in n)]
        likeness = np.array([np.corrcoef(early[:, k], signal)[0, 1] for k in axes])
        best = np.nanargmax(abs(likeness))
        return np.array([axes[best], np.sign(likeness[best])], int)

    gyroscope, its_sign = axis(np.gradient(np.unwrap(np.nan_to_num(yaws))), "angular_velocity")
    accelerometer, sign = axis(np.gradient(early[:, speed]), "linear_acceleration")
    return [
        np.column_stack(
            [
                table[:, speed],
                0 * table[:, speed],
                np.full(len(table), np.nan) if turn is None else table[:, turn],
                its_sign * table[:, gyroscope],
                sign * (table[:, accelerometer] - early[:, accelerometer].mean()),
            ]
        )
        for table in tables
    ]
