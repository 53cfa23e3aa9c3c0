"""Converts between the data's units and the standardised signals that a model works on."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, equation, join, part, where


class Units(NamedTuple):
    """signal = (reading - mean) · gain, where the reading of an unbounded channel is its change."""

    unbounded: Array  # bool, (d_o,)
    mean: Array
    gain: Array  # 1 / scale, or 0 for a channel that never moved
    scale: Array
    glitch_gain: Array  # 1 / the largest believable jump of the signal, or 0 for no limit
    action_mean: Array
    action_gain: Array
    glitch_steps: int  # the most readings in a row that can be a glitch

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "unbounded", "mean", "gain", "scale", "glitch_gain")
        shapes.vectors("actions", "action_mean", "action_gain")
        shapes.between("glitch_steps", 1, shapes["window"])


@equation
def to_signal(units: Units, previous: Array, observation: Array) -> Array:
    reading = where(units.unbounded, observation - previous, observation)
    return (reading - units.mean) * units.gain


@equation
def restore(units: Units, level: Array, signals: Array) -> Array:
    """The observations that follow the observation `level`, given their signals end to end."""
    d_o = level.shape[-1]
    path = part(level, 0, 0)
    for start in range(0, signals.shape[-1], d_o):
        reading = units.mean + units.scale * part(signals, start, start + d_o)
        level = where(units.unbounded, level + reading, reading)
        path = join(path, level)
    return path


def to_signals(units: Units, episode: Episode) -> Episode:
    """Standardise an episode. Missing readings stay NaN; a missing action is the one before it."""
    previous = np.roll(episode.observations, 1, 0)
    previous[:1] = np.nan
    commands = (episode.actions - units.action_mean) * units.action_gain
    signals = to_signal(units, previous, episode.observations)
    return Episode(signals, fill_forward(commands), episode.targets)


def fill_forward(table: Floats, start: Floats | float = 0.0) -> Floats:
    """Replace each NaN by the last value above it, or by `start` where there is none."""
    if not np.isnan(table).any():
        return table.copy()
    rows = np.where(np.isnan(table), 0, np.arange(len(table))[:, None])
    filled = np.take_along_axis(table, np.maximum.accumulate(rows, 0), 0)
    return np.where(np.isnan(filled), start, filled)
