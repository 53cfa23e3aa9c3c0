"""Tensor sketch, and CP decomposition from it (thesis 5.1.2, and algorithms 2 to 4)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

BLOCK = 2**19  # buckets that are transformed at once
ITERATIONS = 12

Random = Callable[..., Tensor]
"""Draws random numbers of a given shape."""


class TensorSketch:
    """Several independent sketches of one three-way tensor, kept as their Fourier transforms."""

    def __init__(self, sizes: Sequence[int], count: int, buckets: int, uniform: Random) -> None:
        self.sizes = sizes
        self._buckets = buckets
        self._hashes = [(uniform(count, size) * buckets).long() for size in sizes]
        self._signs = [(uniform(count, size) < 0.5) * 2.0 - 1 for size in sizes]
        self._spectrum = self._signs[0].new_zeros(count, buckets // 2 + 1, dtype=torch.complex64)

    def add(self, a: Tensor, b: Tensor, c: Tensor) -> None:
        """Add a ⊗ b ⊗ c for each row (equation 5.6)."""
        size = max(BLOCK // self._spectrum.numel(), 1)
        for rows in zip(a.split(size), b.split(size), c.split(size), strict=True):
            x, y, z = (self.transform(mode, part) for mode, part in enumerate(rows))
            self._spectrum += x.mul_(y).mul_(z).sum(0)

    def transform(self, mode: int, rows: Tensor) -> Tensor:
        """The Fourier transforms of each row's count sketches, (rows, sketches, frequencies)."""
        hashes = self._hashes[mode].expand(len(rows), -1, -1)
        blank = rows.new_zeros(*hashes.shape[:2], self._buckets)
        return torch.fft.rfft(blank.scatter_add_(2, hashes, rows[:, None] * self._signs[mode]))

    def contract(self, mode: int, first: Tensor, second: Tensor) -> Tensor:
        """T(I, b, c) or the like for each row, from the other two modes' transforms (5.9)."""
        sketches = torch.fft.irfft(self._spectrum * (first * second).conj(), self._buckets)
        hashes = self._hashes[mode].expand(len(first), -1, -1)
        return (sketches.gather(2, hashes) * self._signs[mode]).median(1).values


def cp_als(sketch: TensorSketch, count: int, normal: Random) -> list[Tensor]:
    """Alternating least squares (algorithm 3): three (count, size) factors of equal row norms."""
    factors = [torch.nn.functional.normalize(normal(count, size).float()) for size in sketch.sizes]
    transforms = [sketch.transform(mode, factor) for mode, factor in enumerate(factors)]
    for mode, left, right in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] * ITERATIONS:
        normal_matrix = (factors[left] @ factors[left].mT) * (factors[right] @ factors[right].mT)
        if count > 1:
            normal_matrix.diagonal().add_(1e-2)  # or the sketch's noise would blow up
        found = sketch.contract(mode, transforms[left], transforms[right])
        found = torch.linalg.solve(normal_matrix, found)
        weights = found.norm(dim=1, keepdim=True)
        factors[mode] = found / weights.clamp(min=1e-30)
        factors[mode][:, 0] += weights[:, 0] == 0
        transforms[mode] = sketch.transform(mode, factors[mode])
    return [factor * weights ** (1 / 3) for factor in factors]


def cp_deflation(sketch: TensorSketch, count: int, normal: Random) -> list[Tensor]:
    """Algorithm 4: one term at a time, each then taken out of the sketch."""
    terms = []
    for _ in range(count):
        terms.append(cp_als(sketch, 1, normal))
        a, b, c = terms[-1]
        sketch.add(-a, b, c)
    return [torch.cat(rows) for rows in zip(*terms, strict=True)]
