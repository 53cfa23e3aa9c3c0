"""A graph of operations on single numbers, in which each distinct operation appears once."""

from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Op(IntEnum):
    """From COS on, an operation has one input x, and acts on `scale · x + offset`."""

    INPUT = 0
    SUM = 1  # an offset, and a weight for each input
    BLOCK = 2  # `BLOCK_SUMS` sums of the same inputs, which share their loads
    MULTIPLY = 3
    DIVIDE = 4
    COS = 5
    TANH = 6
    CLIP = 7
    ABSOLUTE = 8
    STEP = 9  # 1 if it is 0 or more, and else 0
    SQRT = 10
    EXP = 11
    LOG = 12


BLOCK_SUMS = 2  # with more, they would not fit in the sixteen registers of AVX2
DENSE = 0.7  # the least share of weights in a block that are not zero


class Node(NamedTuple):
    op: Op
    inputs: Sequence[int]  # values
    constants: Sequence[float]
    first: int  # its value; a block's others follow

    @property
    def values(self) -> range:
        return range(self.first, self.first + (BLOCK_SUMS if self.op == Op.BLOCK else 1))


class Graph:
    """Values are numbered in the order in which they are made."""

    def __init__(self) -> None:
        self.makers: list[Node] = []  # of each value
        self._known: dict[Hashable, int] = {}

    def add(self, op: Op, inputs: Sequence[int] = (), constants: Sequence[float] = ()) -> int:
        """The operation's first value."""
        key = op, *inputs, *constants
        if op == Op.INPUT or key not in self._known:
            node = Node(op, inputs, constants, len(self.makers))
            self.makers += [node] * len(node.values)
            self._known[key] = node.first
        return self._known[key]

    def sums(self, inputs: NDArray[np.int_], weights: NDArray[np.float64]) -> list[int]:
        """The values of `inputs @ weights`. Dense columns make blocks."""
        used = weights != 0
        found = np.zeros(weights.shape[1], int)
        # In order of their lengths, the CPU foresees where each loop ends.
        waiting = np.argsort(used.sum(0), kind="stable").tolist()
        while waiting:
            columns = waiting[-BLOCK_SUMS:]
            rows = used[:, columns].any(1)
            if used[:, columns].sum() > DENSE * BLOCK_SUMS * rows.sum():
                op = Op.BLOCK
                constants = weights[rows][:, columns].ravel().tolist()
            else:
                columns = waiting[-1:]
                rows = used[:, columns[0]]
                op = Op.SUM
                constants = [0.0, *weights[rows, columns[0]].tolist()]
            found[columns] = self.add(op, inputs[rows].tolist(), constants) + np.arange(
                len(columns)
            )
            del waiting[-len(columns) :]
        return found.tolist()
