"""Running averages of a filter's one-step errors, which set its intervals and its surprise.

Each channel has five exponential moving averages, shifted to be zero on typical data. SHORT, MEDIUM
and LONG follow the log of the error's size. ADJUSTED does too, but discounts errors made in intense
motion. REPEATS follows how often the reading repeats exactly, as that of a frozen sensor does.
"""

from typing import NamedTuple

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

SHORT, MEDIUM, LONG, ADJUSTED, REPEATS = range(5)
TIME_CONSTANTS = (3.0, 12.0, 100.0, 20.0, 8.0)  # steps
AVERAGES = len(TIME_CONSTANTS)
SMALLEST_ERROR = 0.05  # in usual errors
LARGEST_ERROR = 100.0
MOST_DISCOUNT = 30.0
JOLT_RATIO = 10.0  # a jolt is a one-step error at least this many times the recent ones,
JOLT_SHARE = 0.25  # and at least this share of the channel's standard deviation,
JOLT_INTENSITY = 1.3  # in motion no more intense than this: see `step_statistics`


class ErrorScale(NamedTuple):
    gain: Array  # 1 / the usual size of the one-step error, (d_o,)
    motion_gain: Array  # of the last reading and its change, (2·d_o,)
    usual: Array  # the mean of each statistic on validation data, (5·d_o,)
    rates: Array  # (5·d_o,)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "gain")
        shapes.vectors(2 * shapes["observations"], "motion_gain")
        shapes.vectors(AVERAGES * shapes["observations"], "usual", "rates")


@equation
def log_size(error: Array) -> Array:
    return log(absolute(clip(error, LARGEST_ERROR)) + SMALLEST_ERROR)


@equation
def motion(past_observations: Array, d_o: int) -> Array:
    """The last reading and its change."""
    last = part(past_observations, 0, d_o)
    return join(last, last - part(past_observations, d_o, 2 * d_o))


@equation
def step_statistics(scale: ErrorScale, error: Array, moving: Array, repeated: Array) -> Array:
    """One step's input to each of the five averages.

    The *intensity* of motion is the norm of the scaled `motion`, and was mostly below 1 in
    training. Above that, larger errors are the model's fault and not the robot's.
    """
    z = error * scale.gain
    excess = norm(moving * scale.motion_gain) ** 4
    discount = 1 + excess / (1 + excess / MOST_DISCOUNT)
    return join(tile(log_size(z), 3), log_size(z / discount), repeated) - scale.usual


@equation
def update_averages(scale: ErrorScale, averages: Array, statistics: Array, seen: Array) -> Array:
    """The averages of a channel that was not seen stay as they are."""
    return where(tile(seen, AVERAGES), averages + scale.rates * (statistics - averages), averages)


@equation
def jolted(scale: ErrorScale, averages: Array, past_observations: Array, error: Array) -> Array:
    """Whether each error is both sudden and large, as in a collision. Averages would blur that.

    A model errs more on a channel that already changes fast, and on a robot that moves harder than
    in training. Both are judged from before the last step, which may be the start of this jolt.
    """
    d_o = error.shape[-1]
    recent = exp(positive(part(averages, MEDIUM * d_o, LONG * d_o)))
    before = motion(part(past_observations, d_o, 3 * d_o), d_o)
    change = absolute(part(before, d_o, 2 * d_o))
    intensity = error - error + norm(before * scale.motion_gain)
    usual = within(error * scale.gain / recent, JOLT_RATIO)
    return ~(usual | within(error / (JOLT_SHARE + change), 1.0)) & within(intensity, JOLT_INTENSITY)
