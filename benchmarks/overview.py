"""Draws the README's picture from one simulated robot: python benchmarks/overview.py FIGURE.png"""

import json
import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from planning import SPEED, fitted, winding
from support import planning, skid_steer

import psm_ros
from psm_ros.evaluation.drift import integrated

SEED = 1  # of the drives that are shown; the model is fitted on that of seed 0
OURS = {"color": "tab:orange", "linewidth": 1.8}
TRUE = {"color": "black", "linewidth": 3.5}


def tracking(axes: Axes, model: psm_ros.Model) -> None:
    commands, wheels, imu, truth = skid_steer.drive(1200, SEED)
    live, odometer = model.filter(), psm_ros.Odometer(model)
    places = []
    for command, readings in zip(commands, np.hstack([wheels, imu]), strict=True):
        live.update(command, readings)
        odometer.update(live)
        places.append(odometer.pose.position[:2])
    twists = wheels @ [[1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]]
    axes.plot(*truth.T[:2], label="true", **TRUE)
    axes.plot(*integrated(twists, skid_steer.PERIOD_S).positions.T[:2], "--", label="wheels alone")
    axes.plot(*np.transpose(places), label="psm_ros", **OURS)
    axes.set(title="It tracks: a minute of odometry", xlabel="x (m)", ylabel="y (m)")


def predicting(axes: Axes, model: psm_ros.Model) -> None:
    now, ahead = 300, 80
    commands, wheels, imu, _ = skid_steer.drive(now + ahead, SEED)
    live = model.filter()
    for command, readings in zip(commands[:now], np.hstack([wheels, imu]), strict=False):
        live.update(command, readings)
    mean, std = live.predict(commands[now:])["/imu/angular_velocity.z"]
    times = np.arange(1 - ahead // 2, ahead + 1) * skid_steer.PERIOD_S
    axes.plot(times, imu[-len(times) :, 0], label="measured", **TRUE)
    axes.plot(times, commands[-len(times) :, 1], "--", label="commanded")
    axes.plot(times[-ahead:], mean, label="predicted at 0 s", **OURS)
    band = mean - 1.645 * std, mean + 1.645 * std
    axes.fill_between(times[-ahead:], *band, color=OURS["color"], alpha=0.3, label="90% interval")
    axes.set(title="It predicts: four seconds ahead", xlabel="time (s)", ylabel="yaw rate (rad/s)")


def driving(axes: Axes, model: psm_ros.Model) -> None:
    points = winding(SEED)
    route = psm_ros.Route(points, speed=SPEED)
    path = planning.travel(model, skid_steer.SkidSteer(SEED), route)[0]
    axes.plot(*points.T, label="asked for", **TRUE)
    axes.plot(*path.T[:2], label="driven", **OURS)
    axes.set(title="It drives: a path, by its own odometry", xlabel="x (m)", ylabel="y (m)")


def main(path: str) -> None:
    model = fitted(skid_steer.rows(4000), json.dumps(skid_steer.SPEC))
    figure = Figure((12, 3.9), layout="constrained")
    for axes, draw in zip(figure.subplots(1, 3), (tracking, predicting, driving), strict=True):
        draw(axes, model)
        axes.legend()
        if draw is not predicting:
            axes.set_aspect("equal", "datalim")
    figure.savefig(path, dpi=95)


if __name__ == "__main__":
    main(*sys.argv[1:])
