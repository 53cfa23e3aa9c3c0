"""What the recordings showed of a robot, which is as far as it is driven by default."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.shapes import Shapes
from psm_ros.models.state import Weights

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
    units = weights.units
    count = len(units.mean)
    middle = units.mean + units.scale * weights.spread.centre[:count]
    half = np.where(units.unbounded, np.inf, units.scale * weights.spread.half_range[:count])
    return middle - half, middle + half


def before_format_3(weights: Weights, cautions: Sequence[str], names: Sequence[str]) -> Coverage:
    """Those files hold no rates, and name the commands that fell short only in their cautions.

    A robot smooths its commands. So, as a share of their spread, they changed at least as fast as
    its smoothest reading typically did, and that serves as their rate.
    """
    level_gain, change_gain = np.split(weights.watch.vigour_gain, 2)
    moves = change_gain > 0
    smoothest = (level_gain[moves] / change_gain[moves]).min(initial=np.inf)
    spans = 2 * weights.spread.half_range[len(level_gain) :]
    gain = weights.units.action_gain
    change = np.minimum(smoothest, spans / RATE_STEPS) / np.where(gain > 0, gain, np.inf)
    text = " ".join(caution for caution in cautions if caution.startswith("These commands"))
    unlisted = re.search(r" and \d+ more\.", text)
    learned = [not (unlisted or re.search(rf" {re.escape(name)}[,.] ", text)) for name in names]
    return Coverage(*reading_range(weights), change, np.array(learned, bool) | (gain == 0))
