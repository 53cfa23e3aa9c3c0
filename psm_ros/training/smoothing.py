"""What is left of a whole recording without its brief excursions."""

import numpy as np
from scipy.ndimage import median_filter

from psm_ros.core.episode import Floats
from psm_ros.models.state import GLITCH_STEPS
from psm_ros.numerics.units import Units, fill_forward


def smoothed(table: Floats) -> Floats:
    """Each column's running median, which passes over whatever is as brief as a glitch."""
    return median_filter(table, (2 * GLITCH_STEPS + 1, 1), mode="mirror")


def without_glitches(signals: Floats, units: Units) -> Floats:
    """With NaN in their place. Only columns that jump are searched, as that is slow."""
    filled, clean = fill_forward(signals), signals.copy()
    jumps = np.abs(np.diff(filled, axis=0)).max(0, initial=0) * units.glitch_gain > 1 / GLITCH_STEPS
    if jumps.any():
        far = np.abs(filled[:, jumps] - smoothed(filled[:, jumps])) * units.glitch_gain[jumps] > 1
        clean[:, jumps] = np.where(far, np.nan, signals[:, jumps])
    return clean
