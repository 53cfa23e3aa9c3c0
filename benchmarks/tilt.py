"""The direction of gravity from a hand-held IMU, beside VQF with its default settings."""

import numpy as np
from harness import DATA, estimates, header, row
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from vqf import VQF

import psm_ros
from psm_ros.core.episode import Floats
from psm_ros.models.monitor.intervals import NINETY_PERCENT

STRIDE = 3
PERIOD_S = STRIDE * 7 / 2000

Trial = tuple[Floats, Floats]  # the gyroscope and the accelerometer, and the true direction of up


def up_axis(quaternions: Floats) -> Floats:
    """In the sensor's frame, from (w, x, y, z) rows. NaN where they are."""
    up, known = np.full((len(quaternions), 3), np.nan), ~np.isnan(quaternions).any(1)
    up[known] = Rotation.from_quat(np.roll(quaternions[known], -1, 1)).inv().apply([0, 0, 1])
    return up


def angle_error(up: Floats, truth: Floats) -> float:
    cosines = (up * truth).sum(1) / np.linalg.norm(up, axis=1)
    return float(np.degrees(np.sqrt(np.nanmean(np.arccos(cosines.clip(-1, 1)) ** 2))))


def trials() -> list[Trial]:
    found = []
    for path in sorted((DATA / "broad-imu").glob("*.mat")):
        mat = loadmat(path)
        rows = np.flatnonzero(mat["movement"])[::STRIDE]
        imu = np.hstack([mat["imu_gyr"], mat["imu_acc"]])[rows].astype(float)
        found.append((imu, up_axis(mat["opt_quat"][rows])))
    return found


def part(trial: Trial, start: float, stop: float) -> slice:
    return slice(int(start * len(trial[0])), int(stop * len(trial[0])))


def fit(training: list[Trial], start: float, stop: float) -> psm_ros.Model:
    imus, ups = ([trial[k][part(trial, start, stop)] for trial in training] for k in (0, 1))
    return psm_ros.fit(imus, targets=ups)


def scores(model: psm_ros.Model, trial: Trial, start: float, stop: float) -> Floats:
    """Both filters run through the whole trial, and are scored on this part."""
    imu, up = trial
    rows = part(trial, start, stop)
    vqf = VQF(PERIOD_S).updateBatch(imu[:, :3].copy(), imu[:, 3:].copy())["quat6D"]
    mean, std = estimates(model, imu, imu[:, :0])[:, rows]
    truth = up[rows]
    inside = (abs(mean - truth) <= NINETY_PERCENT * std)[~np.isnan(truth)]
    errors = angle_error(up_axis(vqf)[rows], truth), angle_error(mean, truth)
    return np.array([*errors, 100 * inside.mean()])


def main() -> None:
    both = trials()
    header("Trained on", "Scored on", "VQF (°)", "psm_ros (°)", "Inside the 90% interval (%)")
    for names, trained, scored in (
        (("the first 70%", "the last 30%"), (0, 0.7), (0.7, 1)),
        (("the last 70%", "the first 30%"), (0.3, 1), (0, 0.3)),
    ):
        model = fit(both, *trained)
        row(*names, *np.transpose([scores(model, trial, *scored) for trial in both]))
    found = [scores(fit([both[1 - k]], 0, 1), both[k], 0, 1) for k in (0, 1)]
    row("the other trial", "a whole trial", *np.transpose(found))


if __name__ == "__main__":
    main()
