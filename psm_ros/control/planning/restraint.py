"""Scales a plan back towards standing still, for the model's uncertainty and its recorded range.

Neither has any part in the search, so neither can ever be the cause of a motion.
"""

import numpy as np

from psm_ros.control.limits import Bounds, widened
from psm_ros.control.planning.influence import Flags
from psm_ros.core.episode import Floats
from psm_ros.data.messages.quantities import VELOCITY
from psm_ros.models.results import Prediction

SHARES = np.array([1.0, 0.6, 0.3, 0.0])[:, None, None]
BOUNDS_COST = 1e6  # of a reading that is predicted a whole range outside its bounds


def scaled_back(plans: Floats, home: Floats, last: Floats, velocities: Flags) -> Floats:
    """Each share of each plan. Only going further from home is held back, and never braking."""
    no_further = plans.clip(np.minimum(home, last), np.maximum(home, last))
    halted = np.where(velocities, 0.0, no_further)[:, None]
    return (halted + SHARES * (plans[:, None] - halted)).reshape(-1, *plans.shape[1:])


def variance_cost(outcomes: Prediction, scale: Floats) -> Floats:
    _, steps, readings = outcomes.std.shape
    return np.square(scale[:steps, :readings] * outcomes.std).sum((1, 2))


def range_cost(outcomes: Prediction, bounds: Bounds, kinds: np.ndarray, movable: Flags) -> Floats:
    """Of the positions and velocities that commands move. A velocity may always be zero."""
    readings = outcomes.mean.shape[-1]
    kinds = kinds[:readings]
    bounds = widened(bounds.first(readings), np.where(kinds == VELOCITY, 0.0, np.nan))
    excess = bounds.excess(outcomes.mean)[..., movable[:readings] & (kinds != "")]
    return BOUNDS_COST * np.square(excess).sum((1, 2))
