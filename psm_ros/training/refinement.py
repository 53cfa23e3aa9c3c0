"""Refinement: back-propagation through time on the multi-step error (thesis 6.4.3.2)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from psm_ros.models.protocols import Filter
from psm_ros.training.descent import Descent, Loss, Pool
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng
from psm_ros.training.scan import STRETCH, all_beliefs
from psm_ros.training.timeline import Timeline, subsample

LEARNING_RATE = 0.002
AVERAGING = 0.03  # a running mean of the parameters is validated and kept, as it is less noisy
CHECKS = 16
PATIENCE = 4  # checks without a better validation error
MOST_CHECKED = 800  # origins
POOL = 8000  # origins whose beliefs are kept up to date while the filter moves


def squared_error(predict: Callable[[Any, Timeline, Tensor, Tensor], Tensor]) -> Loss:
    """The mean square error of a horizon of predictions."""

    def loss(head: Any, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
        predictions = predict(head, timeline, beliefs, origins)
        return timeline.residuals(predictions, origins).square().mean((1, 2))

    return loss


def schedule(done: float) -> float:
    """The share of the learning rate, which rises quickly and then falls to nearly nothing."""
    return min(done / 0.05, (1 - done) / 0.95 + 0.01)


def refine(
    moving_filter: Parameterisation,
    head: Parameterisation,
    loss: Loss,
    timeline: Timeline,
    steps: int,
    rng: Rng,
    progress: Callable[[float], None],
) -> tuple[Any, ...]:
    """The head and the filter that validate best."""
    parts = [head, moving_filter]
    averages = [torch.zeros_like(part.move) for part in parts]
    descent = Descent(parts, loss, rng)
    origins = timeline.origins()
    checks = subsample(timeline.validation, MOST_CHECKED)
    per_check = -(-steps // CHECKS)
    history = []
    for check in range(CHECKS + 1):
        progress(check / CHECKS)
        now = tuple(part.at(average) for part, average in zip(parts, averages, strict=True))
        chosen = _sample_stretches(origins, rng)
        weights = now[1]
        beliefs = all_beliefs(weights, timeline, torch.cat([checks, chosen]))
        error = loss(now[0], timeline, beliefs[checks], checks).mean().nan_to_num(torch.inf)
        history.append((float(error), now))
        best = min(range(len(history)), key=lambda index: history[index][0])
        if check == CHECKS or check - best >= PATIENCE + best // 2:
            break
        fresh = _from_remainder(timeline, weights, rng)
        descent.draw_from(fresh or Pool(timeline, chosen, beliefs, origins))
        for index in range(check * per_check, (check + 1) * per_check):
            descent.step(LEARNING_RATE * schedule((index + 1) / (CHECKS * per_check)))
            for part, average in zip(parts, averages, strict=True):
                average.lerp_(part.move.detach(), max(AVERAGING, 3 / (index + 3)))
    return history[best][1]


def _from_remainder(timeline: Timeline, weights: Filter, rng: Rng) -> Pool | None:
    """Fresh stretches of the data that is not in memory, in proportion to its share."""
    if not timeline.remainder:
        return None
    steps = timeline.remainder.corpus.steps
    if float(rng.uniform(1)) > steps / (steps + len(timeline.position)):
        return None
    length = 2 * STRETCH + timeline.horizon
    fresh = timeline.remainder.stretches(rng.uniform(POOL // STRETCH), length)
    origins = fresh.origins()
    return Pool(fresh, origins, all_beliefs(weights, fresh), origins) if len(origins) else None


def _sample_stretches(origins: Tensor, rng: Rng) -> Tensor:
    if len(origins) <= POOL:
        return origins
    return origins[torch.isin(origins // STRETCH, rng.choice(origins // STRETCH, POOL // STRETCH))]
