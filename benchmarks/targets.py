"""Joint velocities that are not measured, beside a tuned Kalman filter."""

import numpy as np
from filterpy.common import Q_discrete_white_noise, kinematic_kf
from harness import estimates, header, row
from scipy.optimize import minimize_scalar
from support.arm import record

import psm_ros
from psm_ros.core.episode import Floats
from psm_ros.models.monitor.intervals import NINETY_PERCENT
from psm_ros.sim.arm import PERIOD_S

POSITION_NOISE = 0.01  # rad
SETTLE = 200  # steps that are not scored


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


if __name__ == "__main__":
    velocities()
