"""Running averages of a filter's one-step errors. They set its intervals and its surprise."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.numerics.ops import Array, clip, equation, join, log, magnitude, tile, where

# Each sign is one value for each channel: three averages of the error's log size, one of the error
# itself, and one of whether the reading repeated exactly.
QUICK, FAST, SLOW, BIAS, STILL = range(5)
TIME_CONSTANTS = (3.0, 12.0, 100.0, 12.0, 8.0)  # steps
SMALLEST, LARGEST, LARGEST_BIAS = 0.05, 100.0, 3.0  # of errors, in their usual size


class Watch(NamedTuple):
    gain: Array  # 1 / the usual size of the one-step error, (d_o,)
    usual: Array  # the mean log size, so that every sign is zero on a typical day, (d_o,)
    rates: Array  # (5·d_o,)


def rates_for(channels: int) -> Floats:
    return np.repeat(1 / np.array(TIME_CONSTANTS), channels)


@equation
def log_size(error: Array) -> Array:
    return log(magnitude(clip(error, LARGEST)) + SMALLEST)


@equation
def observe(watch: Watch, signs: Array, error: Array, seen: Array, repeated: Array) -> Array:
    """The signs after one more error. Those of a channel that was not seen stay as they are."""
    z = error * watch.gain
    sizes = tile(log_size(z) - watch.usual, 3)
    evidence = join(join(sizes, clip(z, LARGEST_BIAS)), repeated)
    return where(tile(seen, 5), signs + watch.rates * (evidence - signs), signs)
