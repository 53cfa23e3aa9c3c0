"""Fits the one-step map of a roll-out in closed form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.ensemble.rollout import roll_out
from psm_ros.models.heads.ensemble.what_if import WhatIfJudge
from psm_ros.models.regressor.context import ContextMap, scaled_belief
from psm_ros.models.regressor.fit_context import NONLINEAR_ACTIONS, contexts, fading, scales
from psm_ros.models.regressor.layer import Layer
from psm_ros.models.regressor.search import Budget, Choice, More, Samples, search
from psm_ros.training.random_features import Rng
from psm_ros.training.remainder import sum_terms
from psm_ros.training.scan import all_beliefs
from psm_ros.training.timeline import Timeline, in_blocks, subsample

NONLINEAR_BELIEF = 0.03
LINEAR_BELIEF = 1e-4


def one_step_samples(
    context_map: ContextMap, timeline: Timeline, beliefs: Tensor, most: int, scaled_by: int
) -> Samples:
    """Up to `most`. A dictionary fits only samples with the same scales, hence `scaled_by`."""
    every = _origins(context_map, timeline)
    usual, _ = _pairs(context_map, timeline, beliefs, subsample(every, scaled_by))
    x, y = _pairs(context_map, timeline, beliefs, subsample(every, most))
    return Samples(x, y, timeline.widths[0], usual.mean(0), scales(usual, beliefs.shape[1]))


def further_samples(context_map: ContextMap, timeline: Timeline, weights: Any) -> More | None:
    """Those in the timeline's rest, under the filter `weights`."""

    def sums(of: Callable[[Tensor, Tensor], list[Tensor]], chunk: Timeline) -> list[Tensor]:
        beliefs = all_beliefs(weights, chunk)
        blocks = in_blocks(_origins(context_map, chunk))
        return sum_terms(of(*_pairs(context_map, chunk, beliefs, at)) for at in blocks)

    return timeline.remainder and (
        lambda of: timeline.remainder.total("a one-step map", partial(sums, of))
    )


def _origins(context_map: ContextMap, timeline: Timeline) -> Tensor:
    return timeline.origins(context_map.lags + 1, 2)


def _pairs(
    context_map: ContextMap, timeline: Timeline, beliefs: Tensor, at: Tensor
) -> tuple[Tensor, Tensor]:
    reading, action, _ = timeline.future(at, 1)
    x = torch.cat([action, contexts(context_map, timeline, beliefs[at], at)], 1)
    change = reading - timeline.past(at, 1).observations
    return x, torch.cat([change, scaled_belief(context_map, beliefs[at + 1])], 1)


def rolled(
    one_step: Layer, context_map: ContextMap, timeline: Timeline, beliefs: Tensor, origins: Tensor
) -> Tensor:
    """Predictions for a whole horizon from each origin, given the belief there."""
    start, reading = contexts(context_map, timeline, beliefs, origins), timeline.past(origins, 1)[0]
    return roll_out(one_step, start, reading, timeline.future(origins)[1], timeline.horizon)


def search_one_step(
    samples: Samples,
    context_map: ContextMap,
    timeline: Timeline,
    beliefs: Tensor,
    linear: Linear,
    budget: Budget,
    rng: Rng,
) -> tuple[Choice, Layer]:
    judge = WhatIfJudge(context_map, timeline, beliefs, linear, rng)
    # Recent steps matter most, and most robots respond about linearly to their commands.
    now = samples.x.new_ones(timeline.widths[1])
    nonlinear = fading(context_map, timeline, 0.6, NONLINEAR_ACTIONS, NONLINEAR_BELIEF)
    linearly = fading(context_map, timeline, 0.8, 1.0, LINEAR_BELIEF)
    priors = torch.cat([NONLINEAR_ACTIONS * now, nonlinear]), torch.cat([now, linearly])
    return search(samples, priors, judge, budget, rng)[:2]
