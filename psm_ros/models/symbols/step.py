"""Discrete readings and commands. A *symbol* is one joint value of all channels."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Forecast
from psm_ros.numerics.ops import (
    Array,
    double,
    equation,
    join,
    mat,
    part,
    positive,
    single,
    softmax,
    sqrt,
    vec,
    vecmat,
    within,
)

TOLERANCE = 1e-4  # standard deviations


class Alphabet(NamedTuple):
    """Maps readings to symbols. A *level* is one value of one channel."""

    channels: Array  # marks each level's channel, (d_o, levels)
    levels: Array
    clashes: Array  # -1 where a symbol has another value than the level's, (levels, symbols)

    def encode(self, x: Array) -> Array:
        """1 for each symbol that x could be.

        A value that is no level rules nothing out. That covers a missing reading, whose stand-in
        is its expected value.
        """
        hits = single(within(vecmat(x, self.channels) - self.levels, TOLERANCE))
        return positive(vecmat(hits, self.clashes) + 1)

    def check_shapes(self, shapes: Shapes, inputs: int) -> int:
        """Returns the number of symbols."""
        levels = shapes.own("levels")
        shapes.require(channels=(inputs, levels), levels=(levels,), clashes=(levels, "symbols"))
        return shapes["symbols"]


class Codebook(NamedTuple):
    """Quantises a command to the nearest of a few, by a sharp softmax."""

    slopes: Array  # (d_a, symbols)
    offsets: Array

    def encode(self, x: Array) -> Array:
        return softmax(vecmat(x, self.slopes) + self.offsets)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(slopes=("actions", "command_symbols"), offsets=("command_symbols",))


@equation
def moments(probabilities: Array, symbols: Array) -> Forecast:
    """From the symbols' probabilities in each step, end to end, and their (symbols, d_o) values."""
    count = symbols.shape[0]
    squares = mat(vec(symbols) * vec(symbols), count)
    mean = square = double(part(probabilities, 0, 0))
    for start in range(0, probabilities.shape[-1], count):
        now = double(part(probabilities, start, start + count))
        mean = join(mean, vecmat(now, symbols))
        square = join(square, vecmat(now, squares))
    variance = positive(square - mean * mean)
    return Forecast(mean, sqrt(variance), variance)
