"""Draws random Fourier features for a sample, and projects them (thesis 6.4.3.1)."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.numerics.features import FeatureMap, raw_features
from psm_ros.numerics.regression import principal_axes
from psm_ros.training.timeline import thin


class Rng:
    """Seeded random numbers that are the same on every device, and leave torch's seed alone."""

    def __init__(self, seed: int, device: torch.device) -> None:
        generator = torch.Generator().manual_seed(seed)
        self._options: dict[str, Any] = {
            "generator": generator,
            "dtype": torch.float64,
            "device": "cpu",
        }
        self.device = device

    def normal(self, *shape: int) -> Tensor:
        return self._sent(torch.randn(shape, **self._options))

    def uniform(self, *shape: int) -> Tensor:
        return self._sent(torch.rand(shape, **self._options))

    def _sent(self, tensor: Tensor) -> Tensor:
        """From pinned memory, a copy to a GPU does not wait for the work before it."""
        pinned = tensor.pin_memory() if self.device.type == "cuda" else tensor
        return pinned.to(self.device, non_blocking=True)

    def choice(self, values: Tensor, count: int) -> Tensor:
        return values[(self.uniform(count) * len(values)).long()]


def scrambled(weights: Any, names: Iterable[str], rng: Rng) -> Any:
    """A random start: the named tensors become Gaussian noise of their own size."""
    leaves = tree.leaves(weights)
    sizes = {name: leaves[name].square().mean().sqrt() for name in names}
    return tree.replace(
        weights, {n: (size * rng.normal(*leaves[n].shape)).float() for n, size in sizes.items()}
    )


def median_distance(samples: Tensor, share: float = 0.5) -> float:
    """The median trick's bandwidth, or another quantile of the distances.

    Pairs that coincide, as on a robot at rest, do not count.
    """
    distances = torch.pdist(thin(samples, 500)) if samples.shape[1] else samples.new_zeros(0)
    distances = distances[distances > 1e-6]
    rank = int(share * (len(distances) - 1)) + 1
    return float(distances.kthvalue(rank).values) if len(distances) else 1.0


def fit_features(
    samples: Tensor, rng: Rng, count: int, size: int, bandwidth: float, linear: bool
) -> FeatureMap:
    """`count` features of a Gaussian kernel, projected onto at most `size` dimensions.

    The kernel's width is `bandwidth` times the median distance. With `linear`, a linear kernel
    is added to it.
    """
    width = samples.shape[1]
    length = median_distance(samples)
    # A cosine and a sine for each frequency.
    frequencies = (rng.normal(width, count // 2) / (bandwidth * length)).tile(2)
    phases = torch.cat(
        [samples.new_zeros(count // 2), samples.new_full((count // 2,), math.pi / 2)]
    )
    weights = torch.cat(
        [
            torch.full_like(phases, (count // 2) ** -0.5),
            samples.new_full((width,), 0.5 * linear / math.sqrt(max(width, 1))),
        ]
    )
    axes = principal_axes(raw_features(samples, frequencies, phases) * weights, size)
    return FeatureMap(frequencies, phases, axes * weights)
