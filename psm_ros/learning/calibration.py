"""Measures how large a model's errors are."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.units import Units


def error_std(residuals: Floats, known: Floats, units: Units) -> Floats:
    """The root mean square error by step and channel, in the data's units.

    `residuals` and `known` are (origins, horizon, channels), in signals. The error of an unbounded
    channel is the sum of the errors of its changes.
    """
    errors = np.where(units.unbounded, residuals.cumsum(1), residuals)
    counts = known.sum(0)
    variance = np.where(counts > 0, np.square(errors).sum(0) / np.maximum(counts, 1), 1.0)
    return np.maximum(np.sqrt(variance) * units.scale, np.finfo(np.float32).tiny)
