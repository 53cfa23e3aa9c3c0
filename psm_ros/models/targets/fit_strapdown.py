"""Calibrates a strap-down filter, where there is an IMU and a target is the direction of up."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import least_squares

from psm_ros.core import body
from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.spec import Spec
from psm_ros.models.targets.strapdown import STATE_SIZE, Strapdown
from psm_ros.numerics.compiling import scan_rows
from psm_ros.numerics.rigid import skew
from psm_ros.numerics.units import fill_forward
from psm_ros.numerics.wild import without_wild

MEMORY_S = 1.5  # of each mean, before it is tuned
RATES = (0.1, 0.03, 0.01, 0.003, 0.001)
MOST_STEPS = 30_000  # that it is calibrated on
SETTLING = 1.5  # memories after a start, which are not scored
PRIOR = 0.003  # the share of the squared error that moving one parameter by its scale must gain
MOST_SEARCHED = 16  # readings, among which an IMU is looked for without their names
PARAMETERS = 33


class Columns(NamedTuple):
    gyroscope: list[int]
    accelerometer: list[int]
    up: list[int]  # of the targets
    turn_scale: float  # from the gyroscope to radians in a step


def no_strapdown() -> Strapdown:
    vector = np.zeros(0)
    matrix = np.zeros((0, 0))
    return Strapdown(matrix, vector, vector, vector, vector, matrix, matrix, vector)


def fit_strapdown(
    episodes: list[Episode], trained: np.ndarray, spec: Spec | None, rounds: int
) -> tuple[Strapdown, list[int], Floats] | None:
    """The filter, its targets' columns, and its errors at each step of the episodes.

    It is calibrated on the steps that are marked as `trained`, and its `targets` are left to set.
    """
    readings = without_wild(np.concatenate([episode.observations for episode in episodes]))
    readings = fill_forward(readings, np.nanmedian(readings, 0))
    truth = np.concatenate([e.targets for e in episodes if e.targets is not None])
    columns = _named(spec) if spec else _searched(readings, truth)
    if columns is None:
        return None
    up = truth[:, columns.up]
    steps = np.concatenate([np.arange(episode.steps) for episode in episodes])
    rows = np.column_stack([steps == 0, readings])
    known = trained & ~np.isnan(up).any(1)
    if known[:MOST_STEPS].sum() < PARAMETERS:
        return None

    def found(model: Strapdown, count: int = MOST_STEPS) -> Floats:
        return scan_rows(model, np.zeros(STATE_SIZE), rows[:count])[1:, :3]

    def mounted(rate: float) -> tuple[float, Strapdown, Integers]:
        model = _uncalibrated(readings, columns, rate)
        settled = known & (steps > min(SETTLING / rate, np.median(steps[known]) - 1))
        scored = np.flatnonzero(settled[:MOST_STEPS])
        seen = found(model)[scored]
        model = model._replace(mounting=_best_rotation(seen, up[scored]))
        return float(np.square(seen @ model.mounting - up[scored]).mean()), model, scored

    usual, start, scored = min(map(mounted, RATES), key=lambda tried: tried[0])
    scored = scored[:: len(scored) // 4000 + 1]

    def residuals(parameters: Floats) -> Floats:
        errors = (found(_adjusted(start, parameters))[scored] - up[scored]).ravel()
        return np.append(errors / (len(errors) * usual + 1e-30) ** 0.5, PRIOR**0.5 * parameters)

    model = _adjusted(start, least_squares(residuals, np.zeros(PARAMETERS), max_nfev=rounds).x)
    return model, columns.up, found(model, len(rows)) - up


def _named(spec: Spec) -> Columns | None:
    imu = body.find_imu(spec.observations)
    up = body.find_up(spec.targets)
    if not imu or not up or -1 in imu.columns:
        return None
    return Columns(imu.columns[:3], imu.columns[3:], up.columns, spec.period_s)


def _searched(readings: Floats, truth: Floats) -> Columns | None:
    """Three targets in a row of unit length, and two threes of readings that explain them."""
    lengths = (np.linalg.norm(truth[:, k : k + 3], axis=1) for k in range(truth.shape[1] - 2))
    first = next((k for k, x in enumerate(lengths) if not (abs(x - 1) > 0.02).any()), None)
    if first is None or not 6 <= readings.shape[1] <= MOST_SEARCHED:
        return None
    up = truth[:, first : first + 3]
    [rows] = np.nonzero(~np.isnan(up[1:] + up[:-1]).any(1))
    changes = up[rows + 1] - up[rows]
    middles = (readings[rows + 1] + readings[rows]) / 2
    smooth = uniform_filter1d(readings, 9, 0)[rows]
    tried = []
    for g, a in permutations(range(readings.shape[1] - 2), 2):
        if abs(g - a) >= 3:
            mounting = _best_rotation(smooth[:, a : a + 3], up[rows])
            turned = np.cross(up[rows], middles[:, g : g + 3] @ mounting)
            scale = (turned * changes).sum() / (np.square(turned).sum() + 1e-30)
            left = np.square(changes - scale * turned).sum() / (np.square(changes).sum() + 1e-30)
            tried.append((left, g, a, scale))
    left, g, a, scale = min(tried)
    threes = ([k, k + 1, k + 2] for k in (g, a, first))
    return Columns(next(threes), next(threes), next(threes), scale) if left < 0.5 else None


def _best_rotation(source: Floats, target: Floats) -> Floats:
    """The R for which source R is nearest to target (Kabsch). What they leave open stays."""
    products = source.T @ target
    left, _, right = np.linalg.svd(products + 1e-7 * np.abs(products).max() * np.eye(3))
    left[:, 2] *= np.linalg.det(left @ right)
    return left @ right


def _uncalibrated(readings: Floats, columns: Columns, rate: float) -> Strapdown:
    gravity = np.median(np.linalg.norm(readings[:, columns.accelerometer], axis=1)) + 1e-30
    calibration = np.zeros((readings.shape[1], 6))
    calibration[columns.gyroscope, range(3)] = columns.turn_scale
    calibration[columns.accelerometer, range(3, 6)] = 1 / gravity
    settings = np.array([rate]), np.zeros(2), np.array([0.5, 0, 0])
    return Strapdown(calibration, np.zeros(6), *settings, np.eye(3), np.zeros((3, 0)), np.zeros(0))


def _adjusted(start: Strapdown, parameters: Floats) -> Strapdown:
    """Each parameter is scaled so that about 1 is plausible."""
    gyroscope, accelerometer, offsets, rate, weights, delays, mounting = np.split(
        parameters, [9, 18, 24, 25, 27, 30]
    )
    mixing = np.eye(6)
    mixing[:3, :3] += 0.02 * gyroscope.reshape(3, 3)
    mixing[3:, 3:] += 0.02 * accelerometer.reshape(3, 3)
    period_s = start.rate[0] * MEMORY_S
    return start._replace(
        calibration=start.calibration @ mixing,
        offsets=offsets * 0.02 * np.repeat([period_s, 1], 3),
        rate=(start.rate * np.exp(0.7 * rate)).clip(max=1),
        weights=0.5 * weights,
        delays=start.delays + 0.5 * delays,
        mounting=start.mounting @ (np.eye(3) + skew(0.02 * mounting)),
    )
