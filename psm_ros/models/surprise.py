"""How unlike its training data a robot has behaved in the last dozen steps."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.signs import BIAS, FAST, STILL

ALARM = 5.0
FROZEN = 0.7  # the sign of stillness after about ten identical readings
LARGEST = 99.0


class Surprise(NamedTuple):
    """`score` is -log10 of the share of normal steps that are at least this unusual."""

    score: float
    channel: int  # the observation that adds most to it


class Normal(NamedTuple):
    """What the signs were like on validation data."""

    gains: Floats  # 1 / the spread of the error's size and of its bias, (2, d_o)
    restless: Floats  # 1 for a channel so noisy that a repeated reading means a frozen sensor
    levels: Floats  # of `unusualness`, rising
    scores: Floats  # at those levels


def unusualness(gains: Floats, signs: Floats) -> Floats:
    """For each channel. Errors that are smaller than usual do not count."""
    table = signs.reshape(*signs.shape[:-1], 5, -1)
    return np.maximum(table[..., FAST, :] * gains[0], np.abs(table[..., BIAS, :]) * gains[1])


def overall(by_channel: Floats) -> Floats:
    return np.sqrt(np.square(by_channel).sum(-1))


def surprise(normal: Normal, signs: Floats) -> Surprise:
    by_channel = unusualness(normal.gains, signs)
    score = float(np.interp(overall(by_channel), normal.levels, normal.scores))
    still = signs.reshape(5, -1)[STILL] * normal.restless
    if still.max() > FROZEN:
        return Surprise(max(score, ALARM * still.max() / FROZEN), int(still.argmax()))
    return Surprise(score, int(by_channel.argmax()))
