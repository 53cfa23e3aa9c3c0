"""The standard deviation of a prediction."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.monitor.errors import FAST, SLOW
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
    doubt_gain: Array  # 1 / the usual disagreement within the head, (horizon·d_o,)
    centre: Array  # of the range of readings and of actions in training, (d_o + d_a,)
    half_range: Array

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(usual=("horizon", "observations"))
        shapes.require(weights=("cues", self.usual.size), doubt_gain=(self.usual.size,))
        shapes.vectors(shapes["observations"] + shapes["actions"], "centre", "half_range")


@equation
def cues(signs: Array, doubt: Array, gain: Array) -> tuple[Array, Array, Array, Array, Array]:
    """For each entry of `doubt`: its channel's three error sizes, that of all, and the doubt."""
    d_o = signs.shape[-1] // 5
    steps = doubt.shape[-1] // d_o
    fast = part(signs, FAST * d_o, SLOW * d_o)
    overall = log(fast - fast + norm(exp(fast)) / d_o**0.5)
    return (
        tile(part(signs, 0, d_o), steps),
        tile(fast, steps),
        tile(part(signs, SLOW * d_o, (SLOW + 1) * d_o), steps),
        tile(overall, steps),
        log(doubt * gain[: doubt.shape[-1]] * 0.8 + 0.2),
    )


@equation
def widening(spread: Intervals, signs: Array, doubt: Array) -> Array:
    rows, found = doubt.shape[-1], cues(signs, doubt, spread.doubt_gain)
    total = doubt - doubt
    for index in range(CUES):
        total = total + spread.weights[index][:rows] * found[index]
    return exp(total)


@equation
def outside(spread: Intervals, reading: Array, action: Array) -> Array:
    """How many standard deviations each of them lies outside its range in training."""
    x = join(reading, action) - spread.centre
    return absolute(x - clip_each(x, spread.half_range))


@equation
def with_novelty(spread: Intervals, reading: Array, path: Array, actions: Array) -> Array:
    """The usual error of each entry of `path`, grown by how far the steps up to it stray.

    Any stray input widens every channel in proportion. A channel that is itself predicted to stray
    one standard deviation further than it has gets an error midway, on a log scale, between its
    usual one and its whole spread.
    """
    d_o = reading.shape[-1]
    d_a = spread.centre.shape[-1] - d_o
    found, worst = part(path, 0, 0), reading - reading
    already = part(outside(spread, reading, part(actions, 0, d_a)), 0, d_o)
    for k in range(path.shape[-1] // d_o):
        stray = outside(
            spread, part(path, k * d_o, (k + 1) * d_o), part(actions, k * d_a, (k + 1) * d_a)
        )
        worst = worst + positive(norm(stray) / (d_o + d_a) ** 0.5 - worst)
        usual, own = spread.usual[k], positive(part(stray, 0, d_o) - already)
        found = join(found, sqrt(usual * usual * (1 + 4 * worst * worst) + usual * own * own))
    return found
