"""How unlike its training data a robot has behaved in the last twenty steps or so."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes
from psm_ros.models.monitor.errors import ADJUSTED, AVERAGES, REPEATS

ALARM = 5.0
FROZEN = 0.7  # the REPEATS average after ten identical readings
LEAST_JOLTS = 2  # in a row; one alone is a glitch
LARGEST = 99.0


class Surprise(NamedTuple):
    """`score` is -log10 of the share of normal steps that are at least this unusual."""

    score: float
    channel: int  # the observation that adds most to it


class SurpriseScale(NamedTuple):
    """What the error averages were like on validation data."""

    gain: Floats  # 1 / the spread of each channel's ADJUSTED average
    noisy: Floats  # 1 for a channel so noisy that a repeated reading means a frozen sensor
    levels: Floats  # of `unusualness`, rising
    scores: Floats  # at those levels

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "gain", "noisy")
        shapes.vectors(shapes.own("levels"), "levels", "scores")


def unusualness(adjusted: Floats) -> Floats:
    """The 4-norm, which notices one bad channel among many. Small errors do not count."""
    return (np.maximum(adjusted, 0) ** 4).sum(-1) ** 0.25


def surprise(scale: SurpriseScale, averages: Floats, jolts: Floats) -> Surprise:
    table = averages.reshape(AVERAGES, -1)
    adjusted = table[ADJUSTED] * scale.gain
    score = float(np.interp(unusualness(adjusted), scale.levels, scale.scores))
    repeats = table[REPEATS] * scale.noisy
    stillest = repeats.argmax()
    if repeats[stillest] > FROZEN:
        return Surprise(max(score, ALARM * float(repeats[stillest]) / FROZEN), int(stillest))
    hardest = jolts.argmax()
    if jolts[hardest] >= LEAST_JOLTS:
        return Surprise(max(score, ALARM + 1), int(hardest))
    return Surprise(score, int(adjusted.argmax()))
