"""Seeded random numbers, and the choice of random Fourier features (thesis 6.4.3.1)."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.numerics.features import FeatureMap, raw_features
from psm_ros.numerics.regression import principal_axes
from psm_ros.training.timeline import subsample


class Rng:
    """Seeded random numbers that are the same on every device, and leave torch's seed alone."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self._generator = torch.Generator().manual_seed(seed)
        self.device = device

    def normal(self, *shape: int) -> Tensor:
        return self._draw(torch.randn, shape)

    def uniform(self, *shape: int) -> Tensor:
        return self._draw(torch.rand, shape)

    def _draw(self, sample: Callable[..., Tensor], shape: tuple[int, ...]) -> Tensor:
        """From pinned memory, a copy to a GPU does not wait for the work before it."""
        drawn = sample(shape, generator=self._generator, dtype=torch.float64, device="cpu")
        pinned = drawn.pin_memory() if self.device.type == "cuda" else drawn
        return pinned.to(self.device, non_blocking=True)

    def choice(self, values: Tensor, count: int) -> Tensor:
        return values[(self.uniform(count) * len(values)).long()]


def randomised[Weights](weights: Weights, names: Iterable[str], rng: Rng) -> Weights:
    """A random start: the named tensors become Gaussian noise of their own size."""
    leaves = tree.leaves(weights)
    sizes = {name: leaves[name].square().mean().sqrt() for name in names}
    noise = {name: (size * rng.normal(*leaves[name].shape)).float() for name, size in sizes.items()}
    return tree.replace(weights, noise)


def median_distance(samples: Tensor, share: float = 0.5) -> float:
    """The median trick's bandwidth, or another quantile of the distances.

    Pairs that coincide, as on a robot at rest, do not count.
    """
    distances = torch.pdist(subsample(samples, 500)) if samples.shape[1] else samples.new_zeros(0)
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
    half = count // 2  # each frequency has a cosine and a sine
    frequencies = (rng.normal(width, half) / (bandwidth * median_distance(samples))).tile(2)
    phases = samples.new_tensor([0, math.pi / 2]).repeat_interleave(half)
    linear_weight = 0.5 / math.sqrt(max(width, 1)) if linear else 0.0
    weights = samples.new_tensor([half**-0.5] * len(phases) + [linear_weight] * width)
    axes = principal_axes(raw_features(samples, frequencies, phases) * weights, size)
    return FeatureMap(frequencies, phases, axes * weights)
