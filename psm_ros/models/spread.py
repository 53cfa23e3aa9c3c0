"""The standard deviation of a prediction."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.signs import FAST, SLOW
from psm_ros.numerics.ops import (
    Array,
    clip,
    equation,
    exp,
    join,
    log,
    magnitude,
    norm,
    part,
    tile,
)

CUES = 5


class Spread(NamedTuple):
    """std = usual · exp(Σ weight · cue), plus a term for inputs outside those of training."""

    usual: Array  # in signals, (horizon, d_o)
    weights: Array  # (CUES, horizon·d_o)
    doubt_gain: Array  # 1 / the usual disagreement within the head, (horizon·d_o,)
    centre: Array  # of the range of readings and of actions in training, (d_o + d_a,)
    half_range: Array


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
def widening(spread: Spread, signs: Array, doubt: Array) -> Array:
    rows, found = doubt.shape[-1], cues(signs, doubt, spread.doubt_gain)
    total = doubt - doubt
    for index in range(CUES):
        total = total + spread.weights[index][:rows] * found[index]
    return exp(total)


@equation
def novelty(spread: Spread, reading: Array, path: Array, actions: Array) -> Array:
    """For each entry of `path`, how far the steps up to it go outside the training range.

    It is in standard deviations, as a root mean square over readings and actions.
    """
    d_o = reading.shape[-1]
    d_a = spread.centre.shape[-1] - d_o
    found, worst = part(path, 0, 0), reading - reading
    for k in range(path.shape[-1] // d_o):
        x = join(reading, part(actions, k * d_a, (k + 1) * d_a)) - spread.centre
        outside = x - spread.half_range * clip(x / spread.half_range, 1.0)
        rise = norm(outside) / (d_o + d_a) ** 0.5 - worst
        worst = worst + (rise + magnitude(rise)) / 2
        found, reading = join(found, worst), part(path, k * d_o, (k + 1) * d_o)
    return found


def usual_at(usual: Floats, steps_ahead: Floats, unbounded: Floats) -> Floats:
    """The usual error at any number of steps, (rows, d_o), counted from 1.

    Past the horizon it goes on growing by the power law of the horizon's second half, as far as
    the channel's own spread if it has one.
    """
    horizon, half = len(usual), (len(usual) + 1) // 2
    power = np.log(usual[-1] / usual[half - 1]) / np.log(horizon / half) if horizon > 1 else 0.5
    power = np.clip(power, np.where(unbounded, 0.5, 0.1), 2.0)
    within = np.take_along_axis(usual, np.minimum(steps_ahead, horizon).astype(int) - 1, 0)
    grown = within * np.maximum(steps_ahead / horizon, 1) ** power
    return np.where(unbounded, grown, np.minimum(grown, np.maximum(usual[-1], 1)))
