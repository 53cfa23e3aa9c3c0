"""Arrays of traced numbers. They have as much of torch's interface as `numerics.ops` uses.

A condition is 1 or 0, and every number is taken to be finite.
"""

import math
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.numerics.tracing.graph import Graph, Op
from psm_ros.numerics.tracing.terms import Term


def _terms(x: Any) -> Any:
    return x.terms if isinstance(x, Traced) else x


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return (
        lambda self, other: Traced(function(self.terms, _terms(other))),
        lambda self, other: Traced(function(other, self.terms)),
    )


class Traced:
    __array_ufunc__ = None  # so NumPy leaves mixed arithmetic to this class
    is_cpu = False  # so no branch depends on its values
    library: SimpleNamespace

    def __init__(self, terms: NDArray[np.object_]) -> None:
        self.terms = terms
        self.shape = terms.shape

    @classmethod
    def of(cls, graph: Graph, values: Sequence[int]) -> "Traced":
        return cls(np.array([Term(graph, {value: 1.0}) for value in values], object))

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)

    @property
    def ndim(self) -> int:
        return self.terms.ndim

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.terms[key])

    def __matmul__(self, matrix: Any) -> "Traced":
        """A vector times a matrix."""
        if isinstance(matrix, Traced):
            return Traced(self.terms @ matrix.terms)
        graph = self.terms[0].graph
        read = np.flatnonzero(matrix.any(1))
        inputs = np.array([term.value() for term in self.terms[read]], int)
        return Traced.of(graph, graph.sums(inputs, matrix[read].astype(float)))

    def __abs__(self) -> "Traced":
        return self.apply(Op.ABSOLUTE)

    def __pow__(self, power: float) -> "Traced":
        assert power == 0.5, "the square root is the only power"
        return self.apply(Op.SQRT)

    def __ge__(self, other: Any) -> "Traced":
        return (self - other).apply(Op.STEP)

    def __le__(self, other: Any) -> "Traced":
        return (other - self).apply(Op.STEP)

    def apply(self, op: Op, *constants: float) -> "Traced":
        return Traced(np.frompyfunc(lambda term: term.apply(op, *constants), 1, 1)(self.terms))

    def clip(self, low: float, high: float) -> "Traced":
        return self.apply(Op.CLIP, low, high)

    def relu(self) -> "Traced":
        return self.clip(0, math.inf)

    def reshape(self, *shape: int) -> "Traced":
        return Traced(self.terms.reshape(shape))

    def sum(self, axis: int) -> "Traced":
        return Traced(self.terms.sum(axis, keepdims=True).squeeze(axis))

    def all(self, axis: int) -> "Traced":
        return Traced(self.terms.prod(axis, keepdims=True).squeeze(axis))

    def double(self) -> "Traced":
        """A tape has one precision."""
        return self

    float = double


def _where(condition: Any, x: Any, y: Any) -> Traced:
    return condition * x + (1 - condition) * y


Traced.library = SimpleNamespace(
    cos=lambda x: x.apply(Op.COS),
    tanh=lambda x: x.apply(Op.TANH),
    exp=lambda x: x.apply(Op.EXP),
    log=lambda x: x.apply(Op.LOG),
    where=_where,
    concatenate=lambda parts, axis: Traced(np.concatenate([x.terms for x in parts], axis)),
    tile=lambda x, times: Traced(np.tile(x.terms, times)),
    linalg=SimpleNamespace(norm=lambda x, axis, keepdims: (x * x).sum(axis)[..., None] ** 0.5),
)
