"""Chooses each channel's scale, and turns training episodes into clean signals."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.numerics.units import Units, fill_forward, to_signals
from psm_ros.numerics.wild import without_wild
from psm_ros.training.settings import GLITCH_STEPS

SPIKE = 5.0  # standard deviations; a brief excursion this large is a glitch
JUMP_MARGIN = 1.5  # on the largest jump in training
LEAST_JUMP = 3.0  # standard deviations that are always believed
COMMAND_GAP = 20.0  # see `wild`; a brief kick is more often meant than a brief reading is real


def standardise(
    episodes: list[Episode], unbounded: Sequence[int], discrete: bool = False
) -> tuple[Units, list[Episode]]:
    """The units, and the episodes as signals in which glitches are missing readings."""
    observations = np.concatenate([episode.observations for episode in episodes])
    actions = without_wild(np.concatenate([episode.actions for episode in episodes]), COMMAND_GAP)
    ends = np.cumsum([episode.steps for episode in episodes])[:-1]
    episodes = [
        e._replace(actions=a) for e, a in zip(episodes, np.split(actions, ends), strict=True)
    ]
    _require_values(observations, "observation")
    # A channel that never moved is best predicted by its last reading, whatever that is.
    relative = np.nanmax(observations, 0) == np.nanmin(observations, 0)
    if relative.all():
        raise InputError("no observation ever changes, so there is nothing to learn")
    relative[list(unbounded)] = True
    relative &= not discrete

    zeros = np.zeros(len(relative))
    ones = np.ones(len(relative))
    plain = Units(relative, zeros, ones, ones, zeros, *centre(actions, "action")[:2], GLITCH_STEPS)
    signals = [to_signals(plain, episode) for episode in episodes]
    readings = np.concatenate([signal.observations for signal in signals])
    _require_values(readings, "observation")
    if discrete:  # a contact of one step is no glitch
        mean, gain, scale = centre(readings, "observation")
        units = plain._replace(mean=mean, gain=gain, scale=scale)
        return units, [to_signals(units, episode) for episode in episodes]
    readings = without_wild(readings)
    smooth = _running_median(fill_forward(readings, np.nanmedian(readings, 0)), GLITCH_STEPS)
    lasting = np.ptp(smooth, axis=0)
    spikes = np.abs(readings - smooth) > np.maximum(SPIKE * np.nanstd(readings, 0), 0.5 * lasting)
    # A channel whose motion is mostly in brief pulses has nothing to judge a glitch by.
    judged = (lasting > 0) & (spikes.mean(0) < 0.03)
    readings[spikes & judged] = np.nan

    mean, gain, scale = centre(readings, "observation")
    parts = np.split((readings - mean) * gain, ends)
    ceiling = np.maximum(SPIKE + 1, JUMP_MARGIN * _largest_jump(np.split(smooth * gain, ends)))
    jump = np.clip(JUMP_MARGIN * _largest_jump(parts), LEAST_JUMP, ceiling)
    units = plain._replace(mean=mean, gain=gain, scale=scale, glitch_gain=judged / jump)
    return units, [s._replace(observations=o) for o, s in zip(parts, signals, strict=True)]


def _largest_jump(parts: list[Floats]) -> Floats:
    return np.fmax.reduce(np.abs(np.concatenate([np.diff(p, axis=0) for p in parts])), initial=0)


def _require_values(table: Floats, name: str) -> None:
    if len(empty := np.flatnonzero(np.isnan(table).all(0))):
        raise InputError(f"{name} channel {empty[0]} is always missing")


def clean_signals(units: Units, episodes: list[Episode]) -> list[Episode]:
    """Further episodes in known units, with their glitches as missing readings."""
    signals = (to_signals(units, episode) for episode in episodes)
    return [s._replace(observations=without_glitches(s.observations, units)) for s in signals]


def _running_median(table: Floats, glitch_steps: int) -> Floats:
    """Down each column. It passes over whatever is as brief as a glitch."""
    return median_filter(table, (2 * glitch_steps + 1, 1), mode="mirror")


def without_glitches(signals: Floats, units: Units) -> Floats:
    """A copy with NaN for each glitch. Only columns that jump are searched, as that is slow."""
    far = np.abs(signals) * units.glitch_gain > 1
    if far.any():
        signals = np.where(far, without_wild(signals), signals)
    filled = fill_forward(signals)
    largest = np.abs(np.diff(filled, axis=0)).max(0, initial=0)
    jumps = largest * units.glitch_gain > 1 / units.glitch_steps
    clean = signals.copy()
    if jumps.any():
        median = _running_median(filled[:, jumps], units.glitch_steps)
        far = np.abs(filled[:, jumps] - median) * units.glitch_gain[jumps] > 1
        clean[:, jumps] = np.where(far, np.nan, signals[:, jumps])
    return clean


def centre(table: Floats, name: str) -> tuple[Floats, Floats, Floats]:
    """The mean, the gain and the scale of each column."""
    _require_values(table, name)
    moves = np.nanmax(table, 0) > np.nanmin(table, 0)
    scale = np.nanstd(table, 0) * moves
    gain = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    return np.nanmean(table, 0), gain, scale
