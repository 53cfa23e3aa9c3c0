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
FIRST_MOVE = 0.05  # of the features' weights, without which the features get no gradient
FEATURE_RIDGE = 5.0  # on those weights, against the loss of all the data
FLOOR = 0.0
LOGO = 1.0
LOGI = 1.0
GROUP = 0.0
S2 = 0.01
MOST_CHECKED = 3000  # origins
TOLERANCE = 0.005  # of the log validation error, within which a later filter is preferred
OVERFITTED = 0.2  # this far above the best for a third of the checks ends the refinement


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
    features = moves.features_part(moves.tensors[1].detach())
    features += FIRST_MOVE * torch.from_numpy(random.normal(size=features.shape))
    optimiser = Soap(moves.tensors)
    ridge = FEATURE_RIDGE / len(fold.position)

    def validation_error(weights: ExtendedKalman) -> float:
        means = all_beliefs(weights, fold, checks)[checks]
        errors = squared_errors(weights, fold, means, checks, fold.horizon)
        return float((errors + 1e-30).log().mean().nan_to_num(math.inf))

    best = start
    errors = [validation_error(start)]
    for index in range(steps):
        now = moves.filter_at(moves.tensors)
        loss = streams.surrogate(now)
        ramp = min(2 * index / steps, 1)
        W = moves.features_part(moves.tensors[1])
        pen = ramp * (
            LOGO * (W.square() / S2).log1p().sum()
            + LOGI * (now.transition.frequencies.square() / 0.01).log1p().sum()
            + GROUP * (W.square().sum(1) + 1e-3).sqrt().sum()
        )
        (loss + pen / len(fold.position) + ridge * W.square().sum()).backward()
        optimiser.step(
            LEARNING_RATE * max(schedule((index + 1) / steps), FLOOR * (index > 0.1 * steps))
        )
        for move, average in zip(moves.tensors, averages, strict=True):
            average.lerp_(move.detach(), max(AVERAGING, 3 / (index + 3)))
        if (index + 1) * CHECKS // steps > index * CHECKS // steps:
            progress((index + 1) / steps)
            weights = moves.filter_at(averages)
            errors.append(validation_error(weights))
            best = weights if errors[-1] <= min(errors) + TOLERANCE else best
            if min(errors[-CHECKS // 3 :]) > min(errors[1:]) + OVERFITTED:
                break
    return tree.apply(lambda tensor: tensor.to(rng.device), best)


def _consecutive_means(weights: ExtendedKalman, fold: Timeline) -> torch.Tensor:
    runs = in_runs(fold.origins(validation=None), MOST_CHECKED, 100)
    return all_beliefs(weights, fold, runs.flatten())[runs]
