"""The error of the position after some seconds without wheel odometry."""

import numpy as np
from harness import geometric_mean

import psm_ros
from odometries import ekf
from odometries.robots import Robot, Run
from psm_ros.core import body
from psm_ros.core.episode import Floats, Integers
from psm_ros.evaluation.drift import integrated
from psm_ros.numerics.units import fill_forward

DURATIONS_S = np.array([1.0, 2.0, 5.0])
EVERY_S = 0.5
ELLIPSE = -2 * np.log(0.1)  # the squared Mahalanobis distance that holds 90%, in a plane


def in_ellipse(misses: Floats, covariances: Floats) -> Floats:
    distances = np.vecdot(misses, np.matvec(np.linalg.inv(covariances), misses))
    return np.where(np.isnan(distances), np.nan, distances <= ELLIPSE)


class Dropouts:
    """One starts every half second in a part of each run, which is given as shares of it."""

    def __init__(self, robot: Robot, start: float, stop: float) -> None:
        self._robot = robot
        self._period_s = robot.spec.period_s
        self._steps = np.round(DURATIONS_S / self._period_s).astype(int)
        self._parts: list[tuple[Run, Integers]] = []
        truths = []
        for run in robot.runs:
            first, last = (int(share * run.episode.steps) for share in (start, stop))
            starts = np.arange(
                max(first, 20), last - self._steps[0], round(EVERY_S / self._period_s)
            )
            ends = starts[:, None] + self._steps
            truth = [run.truth.seen_from(starts, end.clip(max=last - 1)) for end in ends.T]
            truths.append(np.where(ends[..., None] < last, np.stack(truth, 1)[..., :2], np.nan))
            self._parts.append((run._replace(measurements=run.measurements[:last]), starts))
        self._truth = np.concatenate(truths)

    def error(self, positions: Floats) -> Floats:
        """The mean distance from the truth, for each duration."""
        return np.nanmean(np.linalg.norm(positions - self._truth, axis=2), 0)

    def inside(self, positions: Floats, covariances: Floats) -> Floats:
        """1 or 0 for each dropout and duration, or NaN where the recording ends before it."""
        return in_ellipse(positions - self._truth, covariances)

    def of_ekf(self, noises: Floats) -> Floats:
        found = [
            ekf.run(run.measurements, noises, self._period_s, starts, self._steps[-1])[1]
            for run, starts in self._parts
        ]
        return np.concatenate(found)[:, self._steps - 1]

    def tuned_ekf(self) -> Floats:
        return ekf.tuned(lambda noises: geometric_mean(self.error(self.of_ekf(noises))))

    def of_holding(self) -> Floats:
        found = []
        for run, starts in self._parts:
            speed, _, turn, gyroscope, _ = run.measurements.T
            twists = fill_forward(
                np.column_stack([speed, gyroscope if np.isnan(turn).all() else turn])
            )
            found += [self._along(np.tile(twists[t], (self._steps[-1] + 1, 1))) for t in starts]
        return np.array(found)

    def of_commands(self) -> Floats | None:
        """None unless they are a twist."""
        if not (twist := body.find_twist(self._robot.spec.actions)):
            return None
        found = []
        for run, starts in self._parts:
            twists = run.episode.actions[:, [twist.columns[0], twist.columns[5]]]
            ahead = np.arange(self._steps[-1] + 1)
            found += [self._along(twists.take(t + ahead, 0, mode="clip")) for t in starts]
        return np.array(found)

    def of_model(self, model: psm_ros.Model) -> tuple[Floats, Floats]:
        """Positions and their covariances. The filter runs from the start of each recording."""
        positions, covariances = [], []
        for run, starts in self._parts:
            live, odometer = model.filter(), psm_ros.Odometer(model)
            readings, actions = run.episode[:2]
            without = readings.copy()
            without[:, self._robot.wheels] = np.nan
            for t in range(starts[-1] + 1):
                live.update(actions[t], readings[t])
                odometer.update(live)
                if t not in starts:
                    continue
                saved, branch = live.snapshot(), odometer.copy()
                branch.restart()
                for step in range(1, self._steps[-1] + 1):
                    row = min(t + step, len(readings) - 1)
                    live.update(actions[row], without[row])
                    branch.update(live)
                    if step in self._steps:
                        positions.append(branch.pose.position[:2])
                        covariances.append(branch.covariance[:2, :2])
                live.restore(saved)
        return np.reshape(positions, self._truth.shape), np.reshape(
            covariances, (*self._truth.shape, 2)
        )

    def _along(self, speeds_and_turns: Floats) -> Floats:
        twists = np.zeros((len(speeds_and_turns), 6))
        twists[:, [0, 5]] = speeds_and_turns
        return integrated(twists, self._period_s).positions[self._steps, :2]
