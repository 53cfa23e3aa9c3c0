"""The standard deviation of a prediction, from recent errors and from how novel its inputs are."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.monitor.errors import AVERAGES, LONG, MEDIUM
from psm_ros.numerics.ops import (
    Array,
    absolute,
    clip_each,
    equation,
    exp,
    join,
    log,
    norm,
    part,
    positive,
    sqrt,
    tile,
)

CUES = 5
NINETY_PERCENT = 1.645  # standard deviations


class Intervals(NamedTuple):
    """std = usual · exp(Σ weight · cue), where `usual` grows outside the training range."""

    usual: Array  # in signals, (horizon, d_o)
    weights: Array  # (CUES, horizon·d_o)
    disagreement_gain: Array  # 1 / the usual disagreement within the head, (horizon·d_o,)
    centre: Array  # of the range of readings and of actions in training, (d_o + d_a,)
    half_range: Array

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(usual=("horizon", "observations"))
        shapes.require(weights=(CUES, self.usual.size), disagreement_gain=(self.usual.size,))
        shapes.vectors(shapes["observations"] + shapes["actions"], "centre", "half_range")


@equation
def cues(averages: Array, disagreement: Array, gain: Array) -> tuple[Array, ...]:
    """For each entry: its channel's three error averages, that of all, and the disagreement."""
    d_o = averages.shape[-1] // AVERAGES
    steps = disagreement.shape[-1] // d_o
    medium = part(averages, MEDIUM * d_o, LONG * d_o)
    overall = log(medium - medium + norm(exp(medium)) / d_o**0.5)
    return (
        tile(part(averages, 0, d_o), steps),
        tile(medium, steps),
        tile(part(averages, LONG * d_o, (LONG + 1) * d_o), steps),
        tile(overall, steps),
        log(disagreement * gain[: disagreement.shape[-1]] * 0.8 + 0.2),
    )


@equation
def error_factor(intervals: Intervals, averages: Array, disagreement: Array) -> Array:
    """How many times its usual error each entry is expected to have."""
    found = cues(averages, disagreement, intervals.disagreement_gain)
    total = disagreement - disagreement
    for index in range(CUES):
        total = total + intervals.weights[index][: total.shape[-1]] * found[index]
    return exp(total)


@equation
def outside(intervals: Intervals, reading: Array, action: Array) -> Array:
    """How many standard deviations each of them lies outside its range in training."""
    x = join(reading, action) - intervals.centre
    return absolute(x - clip_each(x, intervals.half_range))


@equation
def with_novelty(intervals: Intervals, reading: Array, path: Array, actions: Array) -> Array:
    """The usual error of each entry of `path`, grown by how far the steps up to it stray.

    Any stray input widens every channel in proportion. A channel that is itself predicted to stray
    one standard deviation further than it has gets an error midway, on a log scale, between its
    usual one and its whole spread.
    """
    d_o = reading.shape[-1]
    d_a = intervals.centre.shape[-1] - d_o
    found = part(path, 0, 0)
    worst = reading - reading
    already = part(outside(intervals, reading, part(actions, 0, d_a)), 0, d_o)
    for k in range(path.shape[-1] // d_o):
        action = part(actions, k * d_a, (k + 1) * d_a)
        stray = outside(intervals, part(path, k * d_o, (k + 1) * d_o), action)
        worst = worst + positive(norm(stray) / (d_o + d_a) ** 0.5 - worst)
        usual = intervals.usual[k]
        own = positive(part(stray, 0, d_o) - already)
        found = join(found, sqrt(usual * usual * (1 + 4 * worst * worst) + usual * own * own))
    return found
