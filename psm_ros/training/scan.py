"""Runs the filter over a timeline."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.protocols import FeatureFilter, Filter, GaussianFilter
from psm_ros.numerics.compiling import scan_rows
from psm_ros.training.timeline import BLOCK, Timeline, to_numpy

STRETCH = 96  # steps
BURN_IN = 48
BATCH = 512  # stretches
LONG_BURN_IN = 500  # for a Gaussian filter


def prepared(
    weights: Filter, actions: Tensor, observations: Tensor
) -> tuple[Callable[..., Tensor], Tensor, Tensor]:
    """An update and its inputs, with all done that can be done for many steps at once."""
    if isinstance(weights, FeatureFilter):
        return weights.update_on_features, *weights.input_features(actions, observations)
    return weights.update, actions, observations


def scan(weights: Filter, timeline: Timeline, rows: Tensor, first: Tensor) -> Tensor:
    """The belief before each step of `rows`, (stretches, steps), given that before the first."""
    actions, observations = (x[rows.mT].float() for x in (timeline.actions, timeline.observations))
    update, actions, observations = prepared(weights, actions, observations)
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
    if isinstance(weights, GaussianFilter):
        return _in_order(weights, timeline, needed)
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


def step_rows(timeline: Timeline) -> Floats:
    """For each step: 1 if the filter starts afresh after it, the action, and the observation."""
    observations = timeline.observations.where(timeline.known, torch.nan)
    padding = (timeline.position < 0)[:, None].to(observations)
    return to_numpy(torch.cat([padding, timeline.actions, observations], 1))


def _in_order(weights: GaussianFilter, timeline: Timeline, needed: Tensor | None) -> Tensor:
    """The means of a filter that may never forget its start. It runs on the CPU."""
    rows = step_rows(timeline)
    steps = np.arange(len(rows))
    if needed is not None:
        ends = np.append(np.sort(to_numpy(needed)), np.inf)
        steps = steps[ends[np.searchsorted(ends, steps)] - steps <= LONG_BURN_IN]
        rows[steps[:-1][np.diff(steps) > 1], 0] = 1
    arrays: Any = tree.apply(to_numpy, weights)
    means = np.zeros((len(rows), weights.size))
    belief = arrays.initial
    for block in np.array_split(steps, len(steps) // BLOCK + 1):
        found = scan_rows(arrays, belief, rows[block])
        means[block] = found[:-1, : weights.size]
        belief = found[-1]
    return torch.tensor(means, device=timeline.device)
