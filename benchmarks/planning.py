"""The planner on poses, on a path over slippery ground, under limits, and on a swing-up."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import header, row
from support import planning, robots, skid_steer

import psm_ros
from psm_ros.control.planning.routes import wrapped
from psm_ros.core.episode import Floats

POSES = 20
SWINGS = 10
SPEED = 0.5


def fitted(rows: list, spec: str = "") -> psm_ros.Model:
    with tempfile.TemporaryDirectory() as folder:
        return psm_ros.load(robots.fitted(Path(folder), rows, spec, quick=False))


def poses() -> None:
    model = fitted(robots.base_rows())
    found = []
    for seed, goal in enumerate(
        np.random.default_rng(0).uniform(-1, 1, (POSES, 3)) * [2, 2, np.pi]
    ):
        path, _, reached = planning.travel(model, robots.Base(seed), psm_ros.Route.to(*goal))
        miss = np.hypot(*(path[-1, :2] - goal[:2])), np.degrees(abs(wrapped(path[-1, 2] - goal[2])))
        found.append([*miss, reached and miss[0] < 0.05 and miss[1] < 5, len(path) / 20 - 2])
    metres, degrees, good, seconds = np.transpose(found)
    header("Poses within 5 cm and 5°", "Worst (cm)", "Worst (°)", "Median time (s)")
    row(f"{good.sum():.0f} of {POSES}", 100 * metres.max(), degrees.max(), np.median(seconds))


def winding(seed: int) -> Floats:
    """Ten metres of arcs, each of one metre, with a radius of 1.1 m or more."""
    bends = np.random.default_rng(seed).uniform(-0.9, 0.9, 10).repeat(50)
    places = np.append(0, 0.02 * np.exp(0.02j * bends.cumsum())).cumsum()
    return np.column_stack([places.real, places.imag])


def kinematic() -> psm_ros.Model:
    """Of a base that does at once just what it is told."""
    commands = skid_steer.drive(4000)[0]
    readings = commands + np.random.default_rng(0).normal(0, 1e-3, commands.shape)
    fields = ["linear.x", "angular.z"]
    spec = {"period_s": 0.05, "observations": {"topic": "/odom", "fields": fields}}
    spec["actions"] = {"topic": "/cmd_vel", "type": "geometry_msgs/msg/Twist", "fields": fields}
    return psm_ros.fit(readings, commands, spec=spec, quick=True)


def path_error(model: psm_ros.Model, seed: int, is_kinematic: bool) -> float:
    """Each planner is told the true pose. The kinematic one takes its commands for its speeds."""
    points = winding(seed)
    route = psm_ros.Route(points, speed=SPEED)
    options = {"true_pose": True, "blind": is_kinematic}
    path = planning.travel(model, skid_steer.SkidSteer(seed), route, **options)[0]
    fine = np.interp(np.arange(0, len(points), 0.05), range(len(points)), points @ [1, 1j])
    gaps = abs((path[20:-20, :2] @ [1, 1j])[:, None] - fine).min(1)
    near_end = np.hypot(*(path[20:-20, :2] - points[-1]).T) < 0.2
    return float(100 * np.sqrt(np.mean(gaps[: near_end.argmax() or None] ** 2)))


def paths() -> None:
    header("Model", "RMS distance from the path (cm), by path")
    learned = fitted(skid_steer.rows(4000), json.dumps(skid_steer.SPEC))
    wheels = fitted(skid_steer.rows(4000), "observations: /odom\nactions: /cmd_vel")
    models = {"kinematic": kinematic(), "the wheels' lag, but no slip": wheels, "learned": learned}
    for name, model in models.items():
        row(name, [path_error(model, seed, name == "kinematic") for seed in (1, 2, 3, 4, 5)])


def swings() -> None:
    model = planning.pendulum_model()
    angles = abs(np.array([planning.swing(model, seed) for seed in range(SWINGS)]))
    held = angles[:, -60:].max(1)
    header("Swung up and held", "Worst angle in the last 3 s (rad)", "Median time (s)")
    row(f"{(held < 0.1).sum()} of {SWINGS}", held.max(), np.median((angles < 0.1).argmax(1)) / 20)


if __name__ == "__main__":
    for section in (poses, paths, swings):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
            print()
