"""Parameters as a start plus a move, scaled so that one learning rate suits them all."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from psm_ros.core import tree


class Parameterisation:
    """What an optimiser changes. `move` is one flat tensor, as its cost here is per tensor."""

    def __init__(self, start: Any, names: Sequence[str]) -> None:
        self.start = start
        self._leaves = tree.leaves(start)
        self._names = [name for name in names if self._leaves[name].numel()]
        self._sizes = [self._leaves[name].numel() for name in self._names]
        self.move = self._leaves[self._names[0]].new_zeros(sum(self._sizes), requires_grad=True)

    def at(self, move: Tensor) -> Any:
        parts = zip(self._names, move.split(self._sizes), strict=True)
        return self._moved({name: part.view_as(self._leaves[name]) for name, part in parts})

    def _moved(self, moves: dict[str, Tensor]) -> Any:
        return tree.replace(self.start, {name: self._leaves[name] + m for name, m in moves.items()})


class Scaled(Parameterisation):
    """Moves each named tensor in units of its own typical entry, times `rate`."""

    def __init__(self, start: Any, names: Sequence[str], rate: float) -> None:
        super().__init__(start, names)
        sizes = {name: float(self._leaves[name].square().mean().sqrt()) for name in self._names}
        self._rates = {name: rate * (size or 1.0) for name, size in sizes.items()}

    def _moved(self, moves: dict[str, Tensor]) -> Any:
        moved = {n: torch.add(self._leaves[n], m, alpha=self._rates[n]) for n, m in moves.items()}
        return tree.replace(self.start, moved)
