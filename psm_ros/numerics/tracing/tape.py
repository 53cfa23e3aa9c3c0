"""Lays out a traced recursion for the interpreter in `jit/interpreter.py`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.numerics.tracing.arrays import Traced
from psm_ros.numerics.tracing.graph import Graph, Node, Op

type Indices = NDArray[np.int32]


class Tape(NamedTuple):
    """One round of a recursion. It works on *rows*, each of which holds a number for each lane.

    The first rows are the round's inputs, and then come those entries of the state that it reads.
    """

    code: Indices  # each operation, the count of its inputs, their rows, and its results' rows
    constants: NDArray[np.float32]
    read: Indices  # the entries of the flat state that are read
    carried: Indices  # the rows that hold their next values
    outputs: Indices
    inputs: int
    rows: int


class Trace:
    """Of `step(state, inputs) -> (state, outputs)`, on named tuples of vectors and one vector."""

    def __init__(self, step: Callable[[Any, Any], Any], state: Any, inputs: int) -> None:
        self._graph = graph = Graph()
        given, *parts = (
            Traced.of(graph, [graph.add(Op.INPUT) for _ in range(size)])
            for size in (inputs, *(part.shape[-1] for part in state))
        )
        self._inputs = inputs
        following, self._outputs = step(state._make(parts), given)
        self._next = [term.value() for part in following for term in part.terms]

    def tape(self, outputs: Iterable[str]) -> Tape:
        """With only the operations that these outputs need, in this round or a later one."""
        wanted = [term.value() for name in outputs for term in getattr(self._outputs, name).terms]
        needed = self._needed(wanted)
        read = [k for k in range(len(self._next)) if self._inputs + k in needed]
        carried = [self._next[k] for k in read]
        nodes = [self._graph.makers[value] for value in sorted(needed)]
        nodes = list({node.first: node for node in nodes if node.op != Op.INPUT}.values())
        first = [*range(self._inputs), *(self._inputs + k for k in read)]
        code, row_of = _with_rows(nodes, first, {*wanted, *carried})
        constants = np.fromiter(chain.from_iterable(node.constants for node in nodes), float)
        constants[abs(constants) < np.finfo(np.float32).tiny] = 0  # denormal numbers are slow
        with np.errstate(over="ignore"):
            singles = constants.astype(np.float32)
        return Tape(
            np.array(code, np.int32),
            singles,
            np.array(read, np.int32),
            np.array([row_of[value] for value in carried], np.int32),
            np.array([row_of[value] for value in wanted], np.int32),
            self._inputs,
            max(row_of.values()) + 1,
        )

    def _needed(self, wanted: list[int]) -> set[int]:
        needed: set[int] = set()
        fresh = set(wanted)
        while fresh:
            needed |= fresh
            found = set().union(*(self._graph.makers[value].inputs for value in fresh))
            entries = (value - self._inputs for value in fresh)
            found.update(self._next[k] for k in entries if 0 <= k < len(self._next))
            fresh = found - needed
        return needed


def _with_rows(
    nodes: Sequence[Node], first: Sequence[int], kept: set[int]
) -> tuple[list[int], dict[int, int]]:
    """The code, and each value's row. Rows are reused at once, so they stay in the CPU's cache."""
    last_reader = {value: node.first for node in nodes for value in node.inputs}
    dying: dict[int, list[int]] = {}
    for value, reader in last_reader.items():
        if value not in kept:
            dying.setdefault(reader, []).append(value)
    row_of = {value: row for row, value in enumerate(first)}
    unused = count(len(first))
    free: list[int] = []
    code: list[int] = []
    for node in nodes:
        code += node.op, len(node.inputs), *map(row_of.__getitem__, node.inputs)
        free += map(row_of.__getitem__, dying.get(node.first, ()))
        for value in node.values:
            row_of[value] = free.pop() if free else next(unused)
            code.append(row_of[value])
        free += (row_of[v] for v in node.values if v not in last_reader and v not in kept)
    return code, row_of
