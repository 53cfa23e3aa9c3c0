"""Chooses each channel's scale, and turns training episodes into clean signals."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.models.recursion import GLITCH_STEPS
from psm_ros.models.units import Units, fill_forward, to_signals

GLITCH_RANGES = 5.0  # a jump of this many times a channel's whole range is not believed


def standardise(episodes: list[Episode], unbounded: Sequence[int]) -> tuple[Units, list[Episode]]:
    """The units, and the episodes as signals in which glitches are missing readings."""
    observations = np.concatenate([episode.observations for episode in episodes])
    actions = np.concatenate([episode.actions for episode in episodes])
    _require_values(observations, "observation")
    _require_values(actions, "action")
    # A channel that never moved is best predicted by its last reading, whatever that is.
    relative = np.nanmax(observations, 0) == np.nanmin(observations, 0)
    if relative.all():
        raise InputError("no observation ever changes, so there is nothing to learn")
    relative[list(unbounded)] = True

    zeros, ones = np.zeros(len(relative)), np.ones(len(relative))
    plain = Units(relative, zeros, ones, ones, zeros, *_centre(actions)[:2])
    signals = [to_signals(plain, episode) for episode in episodes]
    readings = np.concatenate([signal.observations for signal in signals])
    _require_values(readings, "observation")
    smooth = median_filter(
        fill_forward(readings, np.nanmedian(readings, 0)), (2 * GLITCH_STEPS + 1, 1), mode="mirror"
    )
    glitch_gain = _inverse(GLITCH_RANGES * np.ptp(smooth, axis=0))
    # A channel whose motion is mostly in brief pulses has no range to judge a glitch by.
    jumps = np.abs(readings - smooth) * glitch_gain > 1
    glitch_gain[jumps.mean(0) > 0.02] = 0
    readings[jumps & (glitch_gain > 0)] = np.nan

    mean, gain, scale = _centre(readings)
    units = plain._replace(mean=mean, gain=gain, scale=scale, glitch_gain=glitch_gain * scale)
    parts = np.split((readings - mean) * gain, np.cumsum([e.steps for e in episodes])[:-1])
    return units, [Episode(o, s.actions) for o, s in zip(parts, signals, strict=True)]


def _require_values(table: Floats, name: str) -> None:
    if len(empty := np.flatnonzero(np.isnan(table).all(0))):
        raise InputError(f"{name} channel {empty[0]} is always missing")


def _centre(table: Floats) -> tuple[Floats, Floats, Floats]:
    moves = np.nanmax(table, 0) > np.nanmin(table, 0)
    scale = np.nanstd(table, 0) * moves
    return np.nanmean(table, 0), _inverse(scale), scale


def _inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
