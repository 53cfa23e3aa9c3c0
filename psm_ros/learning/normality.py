"""Calibrates the surprise score on the signs of validation data."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.signs import BIAS, FAST
from psm_ros.models.surprise import LARGEST, Normal, overall, unusualness

LEAST_SPREAD = 0.2  # about that of both signs under white errors
TAIL = 1.0  # the score from which on an exponential tail stands in for the data


def fit_normal(signs: Floats, readings: Floats) -> Normal:
    table = signs.reshape(len(signs), 5, -1)
    gains = 1 / np.maximum(np.sqrt(np.square(table[:, [FAST, BIAS]]).mean(0)), LEAST_SPREAD)
    found = overall(unusualness(gains, signs))
    scores = np.linspace(0, TAIL, 21)
    levels = np.quantile(found, 1 - 10**-scores) + 1e-9 * scores
    decade = max(float(np.mean(found[found >= np.quantile(found, 1 - 10**-TAIL)]) - levels[-1]) * np.log(10), 0.5)
    changes = np.diff(readings, axis=0)
    restless = ((changes == 0).mean(0) < 0.01) & ((changes[1:] * changes[:-1] < 0).mean(0) > 0.2)
    return Normal(
        gains,
        restless.astype(np.float64),
        np.append(levels, levels[-1] + decade * (LARGEST - TAIL)),
        np.append(scores, LARGEST),
    )
