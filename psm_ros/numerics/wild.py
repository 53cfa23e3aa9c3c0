"""Finds wild values: a few brief ones, with a wide gap between them and all the others."""

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats

MOST_SHARE = 0.01  # of the values, on each side
LONGEST = 10  # values in a row
GAP = 2.0  # times the range of the others
MOST_SAMPLES = 100_000


def wild(values: Floats, gap: float = GAP) -> NDArray[np.bool_]:
    """Which values of one channel are wild. Real motion passes through the values between."""
    sample = values[:: len(values) // MOST_SAMPLES + 1]
    sample = sample[~np.isnan(sample)]
    low, high = np.quantile(sample, [MOST_SHARE, 1 - MOST_SHARE]) if len(sample) else (0, 0)
    while high > low:
        reach = gap * (high - low)
        far = (values < low - reach) | (values > high + reach)
        if not far.any():
            break
        far &= run_lengths(far) <= LONGEST
        others = np.nanmin(values[~far]), np.nanmax(values[~far])
        if others == (low, high):
            return far
        low, high = others
    return np.zeros(len(values), bool)


def without_wild(table: Floats, gap: float = GAP) -> Floats:
    """A copy of a (steps, channels) table, with NaN for each wild value."""
    clean = table.copy()
    for column in clean.T:
        column[wild(column, gap)] = np.nan
    return clean


def run_lengths(values: NDArray[np.generic]) -> NDArray[np.int64]:
    """For each value, the length of the run of equal values that it is in."""
    lengths = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    return np.repeat(lengths, lengths)[: len(values)]
