"""Running averages of a filter's one-step errors. They set its intervals and its surprise."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import (
    Array,
    absolute,
    clip,
    equation,
    exp,
    join,
    log,
    norm,
    part,
    positive,
    tile,
    where,
    within,
)

# Each sign is one value for each channel. Three average the error's log size. ODD does too, after
# allowing for vigour. STILL averages whether the reading repeated exactly.
SHORT, MEDIUM, LONG, ADJUSTED, REPEATS = range(5)
TIME_CONSTANTS = (3.0, 12.0, 100.0, 20.0, 8.0)  # steps
AVERAGES = len(TIME_CONSTANTS)
SMALLEST, LARGEST = 0.05, 100.0  # of errors, in their usual size
MOST_ALLOWANCE = 30.0
JOLT_RATIO = 10.0  # a jolt is a one-step error at least this many times the recent ones,
JOLT_SHARE = 0.25  # and at least this share of the channel's standard deviation,
JOLT_INTENSITY = 1.3  # in motion no more vigorous than this: see `step_statistics`


class ErrorScale(NamedTuple):
    gain: Array  # 1 / the usual size of the one-step error, (d_o,)
    motion_gain: Array  # of the last reading and its change, (2·d_o,)
    usual: Array  # what makes each sign zero on a typical day, (5·d_o,)
    rates: Array  # (5·d_o,)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "gain")
        shapes.vectors(2 * shapes["observations"], "motion_gain")
        shapes.vectors(AVERAGES * shapes["observations"], "usual", "rates")


def rates_for(channels: int) -> Floats:
    return np.repeat(1 / np.array(TIME_CONSTANTS), channels)


@equation
def log_size(error: Array) -> Array:
    return log(absolute(clip(error, LARGEST)) + SMALLEST)


@equation
def motion(past_observations: Array, d_o: int) -> Array:
    """The last reading and its change."""
    last = part(past_observations, 0, d_o)
    return join(last, last - part(past_observations, d_o, 2 * d_o))


@equation
def step_statistics(error_scale: ErrorScale, error: Array, moving: Array, repeated: Array) -> Array:
    """What one step says of each sign.

    A model errs more where the robot moves harder than it mostly did in training, at a vigour
    above 1. That is the model's fault and not the robot's, so ODD allows for it.
    """
    z, excess = error * error_scale.gain, norm(moving * error_scale.motion_gain) ** 4
    allowance = 1 + excess / (1 + excess / MOST_ALLOWANCE)
    return join(tile(log_size(z), 3), log_size(z / allowance), repeated) - error_scale.usual


@equation
def update_averages(error_scale: ErrorScale, averages: Array, found: Array, seen: Array) -> Array:
    """The signs after one step's evidence. Those of an unseen channel stay as they are."""
    new = averages + error_scale.rates * (found - averages)
    return where(tile(seen, AVERAGES), new, averages)


@equation
def jolted(
    error_scale: ErrorScale, averages: Array, past_observations: Array, error: Array
) -> Array:
    """Whether each error is both sudden and large, as in a collision. Averages would blur that.

    A model errs more on a channel that already changes fast, and on a robot that moves harder than
    in training. Both are judged from before the last step, which may be the start of this jolt.
    """
    d_o = error.shape[-1]
    recent = exp(positive(part(averages, MEDIUM * d_o, LONG * d_o)))
    before = motion(part(past_observations, d_o, 3 * d_o), d_o)
    change = absolute(part(before, d_o, 2 * d_o))
    intensity = error - error + norm(before * error_scale.motion_gain)
    usual = within(error * error_scale.gain / recent, JOLT_RATIO)
    return ~(usual | within(error / (JOLT_SHARE + change), 1.0)) & within(intensity, JOLT_INTENSITY)
