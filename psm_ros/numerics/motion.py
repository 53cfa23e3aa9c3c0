"""How much a robot moves, so that parts of a recording can be compared."""

from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Floats

LAG = 10  # steps
LARGEST = 50.0  # times the mean, so that a wild value counts for little


def motion_gain(tables: Sequence[Floats]) -> Floats:
    """Weights for the channels, under which these (steps, channels) tables have a motion of 1.

    Noise changes as much in one step as in many, and gets no weight.
    """
    steps = max(sum(map(len, tables)), 1)
    quick, slow = (
        sum(_changes(table, lag).sum(0) for table in tables) / steps + 1e-300 for lag in (1, LAG)
    )
    weights = (1 - np.minimum(quick, slow) / slow) ** 2
    return weights / max(weights.sum(), 1e-9) / slow


def motion(table: Floats, gain: Floats) -> Floats:
    """Each channel's part of it, at each step."""
    return np.minimum(_changes(table, LAG) * gain, LARGEST)


def _changes(table: Floats, lag: int) -> Floats:
    changes = np.zeros(table.shape)
    changes[lag:] = np.abs(table[lag:] - table[:-lag])
    return np.nan_to_num(changes, copy=False)
