"""The spectral hidden Markov model, with or without inputs (thesis 3.3.1 and 6.6.1)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Forecast, Window, probabilities
from psm_ros.models.symbols.step import Alphabet, Codebook, moments
from psm_ros.numerics.features import encode
from psm_ros.numerics.ops import (
    Array,
    equation,
    join,
    mat,
    matvec,
    part,
    positive,
    single,
    total,
    vecmat,
)


class Hmm(NamedTuple):
    """A filter that is also its own head.

    The belief is a table of the probabilities of the next few symbols under each run of commands,
    scaled to sum to 1. The operators act on its projection.
    """

    alphabet: Alphabet
    codebook: Codebook
    symbols: Array  # their values, (symbols, d_o)
    axes: Array  # U, (rank, table)
    operators: Array  # B_ao, (rank, commands·symbols·rank)
    emission: Array  # (rank, commands·symbols)
    floor: Array  # a small share of each symbol's frequency
    restarts: Array  # the usual belief after each symbol, times its floor, (symbols, table)
    initial: Array

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        command = encode(self.codebook, action)
        seen = encode(self.alphabet, observation)
        # A mix of readings that training never had could be any symbol.
        return advance(self, belief, command, seen + positive(1 - total(seen) + 0 * seen))

    def probabilities(self, belief: Array, actions: Array, steps: int) -> Array:
        """Each symbol's probability in each step, end to end."""
        d_a = self.codebook.slopes.shape[0]
        found = part(belief, 0, 0)
        for k in range(steps):
            command = encode(self.codebook, single(part(actions, k * d_a, (k + 1) * d_a)))
            raw = vecmat(matvec(self.axes, belief), self.emission)
            odds = positive(vecmat(command, mat(raw, command.shape[-1]))) + self.floor
            found = join(found, odds / total(odds))
            if k + 1 < steps:
                belief = advance(self, belief, command, odds / odds)
        return found

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        return moments(probabilities(self, belief, actions, steps), self.symbols)

    def check_shapes(self, shapes: Shapes) -> None:
        symbols = shapes.check("alphabet", shapes["observations"])
        shapes.check("codebook")
        shapes.require(initial=("belief",), axes=("rank", "belief"))
        pairs = shapes["command_symbols"] * symbols
        shapes.require(
            symbols=(symbols, "observations"),
            operators=("rank", pairs * shapes["rank"]),
            emission=("rank", pairs),
            floor=(symbols,),
            restarts=(symbols, "belief"),
        )


@equation
def advance(model: Hmm, belief: Array, command: Array, seen: Array) -> Array:
    """q' ∝ B_ao q, summed over the symbols that may have been seen, and made a valid table."""
    by_command = mat(vecmat(matvec(model.axes, belief), model.operators), command.shape[-1])
    projected = vecmat(seen, mat(vecmat(command, by_command), seen.shape[-1]))
    table = positive(vecmat(projected, model.axes)) + vecmat(seen, model.restarts)
    return table / total(table)
