"""An extended Kalman filter with robot_localization's model in `two_d_mode`, and its tuning.

The state is x, y, yaw, the body's two speeds, its turn rate and its two accelerations. A row of
measurements is the wheels' speed, zero sideways speed and turn rate, and then the gyroscope's
turn rate and the forward acceleration.
"""

from collections.abc import Callable

import numba
import numpy as np
from scipy.optimize import minimize

from psm_ros.core.episode import Floats

MEASURED = np.array([3, 4, 5, 5, 6])  # each measurement's entry of the state
WHEELS = 3  # measurements
DEFAULT_PROCESS = np.array([0.05, 0.05, 0.06, 0.025, 0.025, 0.02, 0.01, 0.01])  # the package's own


@numba.njit
def _step(state: Floats, spread: Floats, row: Floats, noises: Floats, dt: float) -> None:
    cosine, sine = np.cos(state[2]), np.sin(state[2])
    forward, sideways = state[3:5] * dt + state[6:8] * dt * dt / 2
    motion = np.eye(8)
    for column, scale in ((3, dt), (6, dt * dt / 2)):
        motion[0, column], motion[0, column + 1] = cosine * scale, -sine * scale
        motion[1, column], motion[1, column + 1] = sine * scale, cosine * scale
    motion[2, 5] = motion[3, 6] = motion[4, 7] = dt
    state[:] = motion @ state
    motion[0, 2] = -sine * forward - cosine * sideways
    motion[1, 2] = cosine * forward - sine * sideways
    spread[:] = motion @ spread @ motion.T + np.diag(noises[:8]) * dt
    for k, entry in enumerate(MEASURED):
        if not np.isnan(row[k]):
            gain = spread[entry] / (spread[entry, entry] + noises[8 + k])
            state += gain * (row[k] - state[entry])
            spread -= np.outer(gain, spread[entry])


@numba.njit
def run(rows: Floats, noises: Floats, dt: float, starts: Floats, steps: int) -> tuple:
    """The pose after each row, and the positions without wheels from each start, in its frame."""
    state, spread = np.zeros(8), np.eye(8)
    poses, coasted = np.zeros((len(rows), 3)), np.zeros((len(starts), steps, 2))
    for t in range(len(rows)):
        _step(state, spread, rows[t], noises, dt)
        poses[t] = state[:3]
        for k in np.flatnonzero(starts == t):
            branch, its_spread = state.copy(), spread.copy()
            branch[:3] = its_spread[:3] = its_spread[:, :3] = 0
            for step in range(min(steps, len(rows) - t - 1)):
                row = rows[t + 1 + step].copy()
                row[:WHEELS] = np.nan
                _step(branch, its_spread, row, noises, dt)
                coasted[k, step] = branch[:2]
    return poses, coasted


def tuned(error: Callable[[Floats], float]) -> Floats:
    """The process and measurement variances with the least error, from two starts.

    The second all but ignores the accelerometer and the wheels' turn rate, as many users do.
    """
    free = np.array([3, 5, 6, 8, 10, 11, 12])

    def noises(start: Floats, logarithms: Floats) -> Floats:
        found = start.copy()
        found[free] *= 10 ** logarithms.clip(-7, 7)
        return found

    tried = []
    for measurement in ([1e-3, 1e-3, 1e-2, 1e-3, 0.1], [1e-3, 1e-3, 10, 1e-4, 100]):
        start = np.append(DEFAULT_PROCESS, measurement)
        simplex = np.vstack([np.zeros(len(free)), 2 * np.eye(len(free))])
        options = {"initial_simplex": simplex, "maxfev": 200}
        found = minimize(
            lambda x, start=start: error(noises(start, x)),
            simplex[0],
            (),
            "Nelder-Mead",
            options=options,
        )
        tried.append((found.fun, noises(start, found.x)))
    return min(tried, key=lambda pair: pair[0])[1]
