"""The range of the recorded readings, and the speed of the recorded commands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.shapes import Shapes
from psm_ros.models.recursion import Weights

# A rate is measured over this many steps, since a slow sender's commands are a staircase.
RATE_STEPS = 10
RATE_QUANTILE = 0.99  # so that a few jumps, as at the start of a recording, do not set it


class Coverage(NamedTuple):
    reading_low: Floats  # infinite for a reading of which only changes matter
    reading_high: Floats
    action_change: Floats  # the fastest sustained change of each command, in one step
    learned: NDArray[np.bool_]  # whether the recordings show what each command does

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "reading_low", "reading_high")
        shapes.vectors("actions", "action_change", "learned")


def action_change(episodes: Sequence[Episode]) -> Floats:
    moves = [np.abs(e.actions[RATE_STEPS:] - e.actions[:-RATE_STEPS]) for e in episodes]
    columns = (column[column > 0] for column in np.concatenate(moves).T)
    found = [np.quantile(column, RATE_QUANTILE) if len(column) else 0.0 for column in columns]
    return np.array(found) / RATE_STEPS


def reading_range(weights: Weights) -> tuple[Floats, Floats]:
    """The least and the greatest of each reading in training, glitches apart."""
    unbounded = weights.units.unbounded
    low, high = (bound[: len(unbounded)] for bound in weights.trained_range())
    return np.where(unbounded, -np.inf, low), np.where(unbounded, np.inf, high)
