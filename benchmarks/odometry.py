"""Odometry through dropouts of the wheels on real robots, and its drift on a simulated one."""

import sys
from functools import partial

import numpy as np
from harness import geometric_mean, header, row
from odometries import ekf
from odometries.dropouts import DURATIONS_S, Dropouts, in_ellipse
from odometries.robots import Robot, Run, real_robots, skid_steer_robot

import psm_ros
from psm_ros.core.episode import Episode, Floats
from psm_ros.evaluation.drift import Track, errors, integrated
from psm_ros.numerics.rigid import rotations

TRAINED = 0.7  # of each real recording
STRETCH_M = 10.0
FIRST_DRIVE = 1000  # lower seeds served to calibrate the covariance


def fit(robot: Robot, episodes: list[Episode]) -> psm_ros.Model:
    return psm_ros.fit(psm_ros.Dataset(episodes, robot.spec, [], {}))


def dropouts() -> None:
    seconds = ", ".join(f"{duration:g}" for duration in DURATIONS_S)
    baselines = "Holding the velocity", "The commands", "Tuned EKF"
    header(
        f"Error after {seconds} s (cm)", *baselines, "psm_ros", "÷ the best", "In the ellipse (%)"
    )
    ratios, inside = [], []
    for robot in real_robots():
        episodes = [run.episode for run in robot.runs]
        model = fit(robot, [episode.cut(0, int(TRAINED * episode.steps)) for episode in episodes])
        noises = Dropouts(robot, 0, TRAINED).tuned_ekf()
        test = Dropouts(robot, TRAINED, 1)
        positions, covariances = test.of_model(model)
        found = test.of_holding(), test.of_commands(), test.of_ekf(noises), positions
        *others, ours = ("" if x is None else 100 * test.error(x) for x in found)
        ratios.append(ours / np.min([x for x in others if len(x)], 0))
        inside.append(test.inside(positions, covariances))
        row(robot.name, *others, ours, ratios[-1], 100 * np.nanmean(inside[-1]))
    pooled = 100 * np.nanmean(np.concatenate(inside))
    row("Geometric mean, and pooled", "", "", "", "", geometric_mean(np.ravel(ratios)), pooled)


def drift_of(tracks: list[Track], runs: list[Run]) -> float:
    """In centimetres for each metre, from every fifth step but the first and the last."""
    rows = np.arange(5, runs[0].episode.steps - 5, 5)
    pairs = zip(tracks, runs, strict=True)
    return 100 * np.mean(
        [errors(t.at(rows), run.truth.at(rows), STRETCH_M).mean() for t, run in pairs]
    )


def ekf_track(run: Run, noises: Floats, period_s: float) -> Track:
    x, y, yaw = ekf.run(run.measurements, noises, period_s, np.zeros(0, int), 1)[0].T
    quaternions = np.column_stack([0 * yaw, 0 * yaw, np.sin(yaw / 2), np.cos(yaw / 2)])
    return Track(np.column_stack([x, y, 0 * x]), rotations(quaternions))


def model_track(model: psm_ros.Model, run: Run) -> tuple[Track, Floats]:
    """Also whether the truth is in the ellipse, at each step. The pose starts at the fifth."""
    live, odometer = model.filter(), psm_ros.Odometer(model)
    poses, covariances = [], []
    for step, (readings, action) in enumerate(zip(*run.episode[:2], strict=True)):
        live.update(action, readings)
        odometer.update(live)
        if step == 5:
            odometer.restart()
        poses.append(odometer.pose)
        covariances.append(odometer.covariance[:2, :2])
    track, rows = Track.of(poses), np.arange(6, len(poses))
    misses = track.positions[rows] - run.truth.seen_from(np.full(len(rows), 5), rows)
    return track, in_ellipse(misses[:, :2], np.array(covariances)[rows])


def skid_steer_trial(seed: int) -> list[float]:
    """Five drives of two minutes train, and twenty others test."""
    first = FIRST_DRIVE + 25 * seed
    robot = skid_steer_robot(2400, range(first, first + 25))
    training, test = robot.runs[:5], robot.runs[5:]
    period_s = robot.spec.period_s

    def ekf_drift(noises: Floats, runs: list[Run]) -> float:
        return drift_of([ekf_track(run, noises, period_s) for run in runs], runs)

    noises = ekf.tuned(partial(ekf_drift, runs=training))
    model = fit(robot, [run.episode for run in training])
    tracks, inside = zip(*(model_track(model, run) for run in test), strict=True)
    wheels = [np.nan_to_num(run.measurements[:, [0, 1, 1, 1, 1, 2]]) for run in test]
    plain = drift_of([integrated(twists, period_s) for twists in wheels], test)
    return [plain, ekf_drift(noises, test), drift_of(list(tracks), test), 100 * np.nanmean(inside)]


def skid_steer() -> None:
    found = np.array([skid_steer_trial(seed) for seed in range(3)])
    header("Drift (cm for each metre)", "Wheels", "Tuned EKF", "psm_ros", "In the ellipse (%)")
    row("By seed", *found.T)
    row("Mean", *found.mean(0))


if __name__ == "__main__":
    for part in (dropouts, skid_steer):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
            print()
