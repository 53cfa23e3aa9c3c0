"""Estimates of what is not measured, beside tuned classical filters."""

import numpy as np
from ahrs.filters import Madgwick
from filterpy.common import Q_discrete_white_noise, kinematic_kf
from harness import DATA, header, row
from scipy.io import loadmat
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation
from support.arm import record

import psm_ros
from psm_ros.core.episode import Floats
from psm_ros.models.monitor.intervals import NINETY_PERCENT
from psm_ros.sim.arm import PERIOD_S

POSITION_NOISE = 0.01  # rad
IMU_HZ = 2000 / 7 / 3
SETTLE = 200  # steps that are not scored


def estimates(model: psm_ros.Model, observations: Floats, actions: Floats) -> Floats:
    """Means and standard deviations, (2, steps, targets)."""
    live, found = model.filter(), []
    for action, observation in zip(actions, observations, strict=True):
        live.update(action, observation)
        found.append(live.estimate())
    return np.swapaxes(found, 0, 1)


def kalman_error(log_noise: float, positions: Floats, velocities: Floats) -> float:
    kalman = kinematic_kf(dim=1, order=1, dt=PERIOD_S)
    kalman.R *= POSITION_NOISE**2
    kalman.Q = Q_discrete_white_noise(2, PERIOD_S, 10**log_noise)
    return float(np.mean((kalman.batch_filter(positions)[0][:, 1, 0] - velocities)[SETTLE:] ** 2))


def velocities() -> None:
    """The Kalman filter is tuned for each joint on the test data itself, which favours it."""
    random = np.random.default_rng(0)
    (positions, commands, speeds), (seen, sent, truth) = (
        (random.normal(exact[:, :2], POSITION_NOISE), commands, exact[:, 2:])
        for _, commands, exact in (record(6000, 0), record(3000, 1))
    )
    tuned = [
        minimize_scalar(kalman_error, bounds=(-2, 6), args=pair)
        for pair in zip(seen.T, truth.T, strict=True)
    ]
    kalman = np.mean([result.fun for result in tuned])
    header(
        "Joint velocities",
        "Mean squared error (rad²/s²)",
        "÷ Kalman",
        "Inside the 90% interval (%)",
    )
    row("constant-velocity Kalman filter", kalman, 1, "")
    for name, used in (("psm_ros", 2), ("psm_ros, not told the commands", 0)):
        model = psm_ros.fit(positions, commands[:, :used], targets=speeds)
        mean, std = estimates(model, seen, sent[:, :used])
        misses, std = (mean - truth)[SETTLE:], std[SETTLE:]
        row(
            name,
            np.mean(misses**2),
            np.mean(misses**2) / kalman,
            100 * np.mean(abs(misses) <= NINETY_PERCENT * std),
        )


def up_axis(quaternions: Floats) -> Floats:
    """In the sensor's frame, from (w, x, y, z) rows. NaN where they are."""
    up, known = np.full((len(quaternions), 3), np.nan), ~np.isnan(quaternions).any(1)
    up[known] = Rotation.from_quat(np.roll(quaternions[known], -1, 1)).inv().apply([0, 0, 1])
    return up


def angle_error(up: Floats, truth: Floats) -> float:
    cosines = (up * truth).sum(1) / np.linalg.norm(up, axis=1)
    return float(np.degrees(np.sqrt(np.nanmean(np.arccos(cosines.clip(-1, 1)) ** 2))))


def gravity() -> None:
    """Both run through each whole trial, learn on its first 70% and are scored on the rest."""
    trials = []
    for path in sorted((DATA / "broad-imu").glob("*.mat")):
        mat = loadmat(path)
        rows = np.flatnonzero(mat["movement"])[::3]
        imu = np.hstack([mat["imu_gyr"], mat["imu_acc"]])[rows].astype(float)
        trials.append((path.stem, imu, up_axis(mat["opt_quat"][rows]), int(0.7 * len(rows))))

    def madgwick(imu: Floats, log_gain: float) -> Floats:
        return up_axis(Madgwick(imu[:, :3], imu[:, 3:], frequency=IMU_HZ, gain=10**log_gain).Q)

    def training_error(log_gain: float) -> float:
        return sum(
            angle_error(madgwick(imu[:n], log_gain), up[:n]) ** 2 for _, imu, up, n in trials
        )

    log_gain = minimize_scalar(training_error, bounds=(-3, 0), options={"xatol": 0.05}).x
    model = psm_ros.fit(
        [imu[:n] for _, imu, _, n in trials], targets=[up[:n] for *_, up, n in trials]
    )
    header(
        "RMS error of gravity's direction (°)",
        "Accelerometer alone",
        f"Madgwick, gain {10**log_gain:.2g}",
        "psm_ros",
    )
    for name, imu, up, n in trials:
        found = imu[:, 3:], madgwick(imu, log_gain), estimates(model, imu, imu[:, :0])[0]
        row(name, *(angle_error(direction[n:], up[n:]) for direction in found))


if __name__ == "__main__":
    velocities()
    print()
    gravity()
