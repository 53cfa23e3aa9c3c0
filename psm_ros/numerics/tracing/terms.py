"""A traced number. Sums and scalings are put off, so that a chain of them is one operation."""

from psm_ros.numerics.tracing.graph import Graph, Op


class Term:
    """`offset + Σ weight · value`, over values of a graph."""

    __slots__ = ("graph", "offset", "weights")

    def __init__(self, graph: Graph, weights: dict[int, float], offset: float = 0.0) -> None:
        self.graph = graph
        self.weights = weights
        self.offset = offset

    def value(self) -> int:
        """Work it out, once for all that read it from now on."""
        if self.offset or list(self.weights.values()) != [1]:
            constants = [self.offset, *self.weights.values()]
            self.weights = {self.graph.add(Op.SUM, list(self.weights), constants): 1.0}
            self.offset = 0.0
        return next(iter(self.weights))

    def apply(self, op: Op, *constants: float) -> "Term":
        if len(self.weights) != 1:
            self.value()
        [(value, scale)] = self.weights.items()
        return self._made(op, [value], [scale, self.offset, *constants])

    def __add__(self, other: "Term | float") -> "Term":
        if not isinstance(other, Term):
            return Term(self.graph, self.weights, self.offset + float(other))
        weights = self.weights.copy()
        for value, weight in other.weights.items():
            weights[value] = weights.get(value, 0.0) + weight
            if not weights[value]:
                del weights[value]
        return Term(self.graph, weights, self.offset + other.offset)

    def __mul__(self, other: "Term | float") -> "Term":
        if isinstance(other, Term):
            if self.weights and other.weights:
                return self._made(Op.MULTIPLY, [self.value(), other.value()], [])
            return self * other.offset if self.weights else other * self.offset
        factor = float(other)
        weights = {value: weight * factor for value, weight in self.weights.items() if factor}
        return Term(self.graph, weights, self.offset * factor)

    def __truediv__(self, other: "Term | float") -> "Term":
        if isinstance(other, Term):
            return self._made(Op.DIVIDE, [self.value(), other.value()], [])
        return self * (1 / float(other))

    def __rtruediv__(self, other: float) -> "Term":
        return Term(self.graph, {}, float(other)) / self

    def __sub__(self, other: "Term | float") -> "Term":
        return self + other * -1

    def __rsub__(self, other: float) -> "Term":
        return self * -1 + other

    __radd__ = __add__
    __rmul__ = __mul__

    def _made(self, op: Op, inputs: list[int], constants: list[float]) -> "Term":
        return Term(self.graph, {self.graph.add(op, inputs, constants): 1.0})
