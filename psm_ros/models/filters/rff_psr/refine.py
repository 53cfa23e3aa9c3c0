"""Refines the filter: its features, its transition and its noise levels."""

import math
from collections.abc import Callable

import numpy as np
import torch

from psm_ros.core import tree
from psm_ros.models.filters.rff_psr.gradient import Streams, squared_errors
from psm_ros.models.filters.rff_psr.parameters import Moves
from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.training.random_features import Rng
from psm_ros.training.refinement import AVERAGING, CHECKS, schedule
from psm_ros.training.scan import all_beliefs
from psm_ros.training.soap import Soap
from psm_ros.training.timeline import Timeline, in_runs

LEARNING_RATE = 0.02
MOST_CHECKED = 3000  # origins
TOLERANCE = 0.005  # of the log validation error, within which a later filter is preferred


def refine_filter(
    start: ExtendedKalman, fold: Timeline, steps: int, rng: Rng, progress: Callable[[float], None]
) -> ExtendedKalman:
    """The filter that validates best. The work is sequential, and so is done on the CPU."""
    fold = fold.on_cpu()
    start = tree.apply(torch.Tensor.cpu, start)
    random = np.random.default_rng(int(rng.uniform(1) * 2**53))
    streams = Streams(fold, start.initial.numpy(), random)
    checks = in_runs(fold.origins(validation=True), MOST_CHECKED, 500).flatten()
    moves = Moves(start, _consecutive_means(start, fold))
    averages = [torch.zeros_like(move) for move in moves.tensors]
    moves.scatter(lambda shape: torch.from_numpy(random.normal(size=shape)))
    optimiser = Soap(moves.tensors)

    def validation_error(weights: ExtendedKalman) -> float:
        means = all_beliefs(weights, fold, checks)[checks]
        errors = squared_errors(weights, fold, means, checks, fold.horizon)
        return float((errors + 1e-30).log().mean().nan_to_num(math.inf))

    best = start
    errors = [validation_error(start)]
    for index in range(steps):
        done = (index + 1) / steps
        streams.backward(moves.filter_at(moves.tensors))
        # Sparsity sets in slowly, so that faint effects are found before they are pruned.
        (moves.penalty(min(2.5 * done, 1)) / len(fold.position)).backward()
        optimiser.step(LEARNING_RATE * schedule(done))
        for move, average in zip(moves.tensors, averages, strict=True):
            average.lerp_(move.detach(), max(AVERAGING, 3 / (index + 3)))
        if (index + 1) * CHECKS // steps > index * CHECKS // steps:
            progress(done)
            weights = moves.filter_at(averages)
            errors.append(validation_error(weights))
            best = weights if errors[-1] <= min(errors) + TOLERANCE else best
    return tree.apply(lambda tensor: tensor.to(rng.device), best)


def _consecutive_means(weights: ExtendedKalman, fold: Timeline) -> torch.Tensor:
    runs = in_runs(fold.origins(validation=None), MOST_CHECKED, 100)
    return all_beliefs(weights, fold, runs.flatten())[runs]
