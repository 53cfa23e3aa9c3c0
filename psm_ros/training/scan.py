"""Runs the filter over many stretches of a timeline at once."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.models.protocols import FeatureFilter, Filter
from psm_ros.training.timeline import Timeline

STRETCH = 96  # steps
BURN_IN = 48
BATCH = 512  # stretches


class Filtered(NamedTuple):
    weights: Filter
    beliefs: Tensor  # before every step of a timeline


def scan(weights: Filter, timeline: Timeline, rows: Tensor, first: Tensor) -> Tensor:
    """The belief before each step of `rows`, (stretches, steps), given that before the first."""
    actions, observations = (x[rows.mT].float() for x in (timeline.actions, timeline.observations))
    update: Callable[..., Tensor] = weights.update
    if isinstance(weights, FeatureFilter):
        actions, observations = weights.input_features(actions, observations)
        update = weights.update_on_features
    fresh = (timeline.position[rows.mT] <= 0)[..., None]
    beliefs = [torch.where(fresh[0], weights.initial, first)]
    for a, o, restart in zip(actions, observations, fresh[1:], strict=False):
        beliefs.append(torch.where(restart, weights.initial, update(beliefs[-1], a, o)))
    return torch.stack(beliefs, 1)


@torch.no_grad()
def all_beliefs(weights: Filter, timeline: Timeline, needed: Tensor | None = None) -> Tensor:
    """The belief before every step, or at least before the `needed` ones.

    Stretches run side by side, each from BURN_IN steps early, by when its start is forgotten.
    """
    total = len(timeline.position)
    every = torch.arange(total, device=timeline.position.device)
    starts = ((every if needed is None else needed) // STRETCH).unique() * STRETCH
    beliefs = weights.initial.repeat(total, 1)
    for batch in starts.split(BATCH):
        rows = batch[:, None] + torch.arange(-BURN_IN, STRETCH, device=batch.device)
        found = scan(weights, timeline, rows.clamp(0, total - 1), weights.initial)
        kept = (rows >= batch[:, None]) & (rows < total)
        beliefs[rows[kept]] = found[kept]
    return beliefs
