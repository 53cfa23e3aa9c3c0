"""What the training of the encoder's parts has in common."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.cameras.encoder.layers import KernelMap, Perceptron
from psm_ros.training.random_features import Rng, median_distance
from psm_ros.training.refinement import schedule
from psm_ros.training.soap import Soap
from psm_ros.training.timeline import subsample

BATCH = 16  # frames
OUTLIER = 6.0  # median errors


def new_layer(inputs: int, outputs: int, rng: Rng, gain: float = 1.0) -> Tensor:
    weights = gain * rng.normal(inputs, outputs) / inputs**0.5
    return torch.cat([weights, 0 * weights[:1]]).float()


def new_perceptron(inputs: int, width: int, outputs: int, rng: Rng) -> Perceptron:
    hidden = new_layer(inputs, width, rng), new_layer(width, width, rng)
    return Perceptron(*hidden, new_layer(inputs + width, outputs, rng, 0.1))


def descend(weights: Any, loss: Callable[[], Tensor], steps: int, rate: float) -> Iterator[float]:
    """Changes the weights in place, and yields the share of the steps that is done."""
    matrices = list(tree.leaves(weights).values())
    optimiser = Soap(matrices)
    for step in range(1, steps + 1):
        with torch.enable_grad():
            for matrix in matrices:
                matrix.requires_grad_()
            loss().backward()
        optimiser.step(rate * schedule(step / steps))
        for matrix in matrices:
            matrix.requires_grad_(False)
        yield step / steps


def log_loss(mean: Tensor, log_std: Tensor, truth: Tensor) -> Tensor:
    """Of a Laplace distribution. Hard cases are weighted up, or they would be given up on.

    That is Seitzer et al. 2022. NaN is an unknown truth.
    """
    errors = (mean - truth.nan_to_num()).abs() * (2**0.5 * (-log_std).exp())
    return ((errors + log_std) * (log_std.detach() / 2).exp() * ~truth.isnan()).mean()


def in_batches(work: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    return torch.cat([work(part) for part in rows.split(BATCH)])


def draw(rows: Tensor, table: Tensor, count: int, rng: Rng) -> Tensor:
    """Some of the rows, with those that are rare in the table more often than their share."""
    values = table[rows].nan_to_num()
    distances = torch.cdist(values, subsample(values, 1000)) / (median_distance(values) / 3)
    chances = ((-distances.square().clamp(max=50)).exp().sum(1) + 1) ** -0.5
    found = torch.searchsorted(chances.cumsum(0).double(), rng.uniform(count) * chances.sum())
    return rows[found.clamp(max=len(rows) - 1)]


def kernel_regression(
    inputs: Tensor, truth: Tensor, projection: Tensor, centres: int, ridge: float, rounds: int = 1
) -> KernelMap:
    """Each round after the first gives less weight to the rows with large errors.

    It is the Nyström form, so `ridge` penalises roughness. NaN is an unknown truth.
    """
    inputs, truth = inputs.double(), truth.double()
    found = KernelMap(projection, subsample(inputs, centres) @ projection, None)
    sizes, axes = torch.linalg.eigh((-(torch.cdist(found.centres, found.centres) ** 2)).exp())
    linear = torch.eye(projection.shape[1] + 1).to(axes)
    whitening = torch.block_diag(axes / (sizes.relu() + 1e-11).sqrt(), linear)
    x = torch.cat([found.features(inputs), torch.ones_like(inputs[:, :1])], 1) @ whitening
    penalty = ridge * torch.eye(x.shape[1]).to(x)
    trust = torch.ones_like(x[:, :1])
    guess = torch.zeros_like(truth)
    for _ in range(rounds):
        weighted = (x * trust).mT / len(x)
        known = torch.where(truth.isnan(), guess, truth)
        weights = torch.linalg.solve(weighted @ x + penalty, weighted @ known)
        if rounds > 1:
            guess = x @ weights
            errors = (guess - truth).abs()
            errors = errors / (OUTLIER * errors.nanquantile(0.5, 0) + 1e-9)
            trust = 1 / (1 + errors.square().nan_to_num().amax(1, True))
    return found._replace(weights=whitening @ weights)


def spanning(inputs: Tensor, projection: Tensor, width: float) -> Tensor:
    """The projection, scaled so that a kernel is `width` median distances wide."""
    projection = projection.to(inputs.device, torch.float64)
    return projection / (width * median_distance(inputs.double() @ projection))
