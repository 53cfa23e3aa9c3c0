"""Fits the one-step map of a roll-out in closed form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from psm_ros.learning.contexts import (
    LINEAR_BELIEF,
    NONLINEAR_ACTIONS,
    NONLINEAR_BELIEF,
    contexts,
    fading,
    scales,
)
from psm_ros.learning.layer_search import Budget, Choice, More, Samples, search
from psm_ros.learning.random_features import Draws
from psm_ros.learning.rest import added
from psm_ros.learning.scan import all_beliefs
from psm_ros.learning.timeline import Timeline, in_blocks, thin
from psm_ros.learning.what_if import WhatIfJudge
from psm_ros.models.context import Memory, lags_for, recall
from psm_ros.models.layer import Layer
from psm_ros.models.linear import Linear
from psm_ros.models.rollout import roll_out


def one_step_samples(
    memory: Memory, timeline: Timeline, beliefs: Tensor, most: int, scaled_by: int
) -> Samples:
    """Up to `most`. A dictionary fits only samples with the same scales, hence `scaled_by`."""
    every = _origins(timeline)
    usual, _ = _pairs(memory, timeline, beliefs, thin(every, scaled_by))
    x, y = _pairs(memory, timeline, beliefs, thin(every, most))
    return Samples(x, y, timeline.widths[0], usual.mean(0), scales(usual, beliefs.shape[1]))


def further_samples(memory: Memory, timeline: Timeline, weights: Any) -> More | None:
    """Those in the timeline's rest, under the filter `weights`."""

    def sums(of: Callable[[Tensor, Tensor], list[Tensor]], chunk: Timeline) -> list[Tensor]:
        beliefs = all_beliefs(weights, chunk)
        return added(of(*_pairs(memory, chunk, beliefs, at)) for at in in_blocks(_origins(chunk)))

    return timeline.rest and (lambda of: timeline.rest.total("a one-step map", partial(sums, of)))


def _origins(timeline: Timeline) -> Tensor:
    return timeline.origins(lags_for(*timeline.widths) + 1, 2)


def _pairs(
    memory: Memory, timeline: Timeline, beliefs: Tensor, at: Tensor
) -> tuple[Tensor, Tensor]:
    reading, action, _ = timeline.future(at, 1)
    x = torch.cat([action, contexts(memory, timeline, beliefs[at], at)], 1)
    return x, torch.cat([reading - timeline.past(at, 1)[0], recall(memory, beliefs[at + 1])], 1)


def rolled(
    one_step: Layer, memory: Memory, timeline: Timeline, beliefs: Tensor, origins: Tensor
) -> Tensor:
    """Predictions for a whole horizon from each origin, given the belief there."""
    start, reading = contexts(memory, timeline, beliefs, origins), timeline.past(origins, 1)[0]
    return roll_out(one_step, start, reading, timeline.future(origins)[1], timeline.horizon)


def search_one_step(
    samples: Samples,
    memory: Memory,
    timeline: Timeline,
    beliefs: Tensor,
    linear: Linear,
    budget: Budget,
    draws: Draws,
) -> tuple[Choice, Layer]:
    d_q, judge = beliefs.shape[1], WhatIfJudge(memory, timeline, beliefs, linear, draws)
    # Recent steps matter most, and most robots respond about linearly to their commands.
    now = samples.x.new_ones(timeline.widths[1])
    nonlinear = fading(timeline, d_q, 0.6, NONLINEAR_ACTIONS, NONLINEAR_BELIEF)
    linearly = fading(timeline, d_q, 0.8, 1.0, LINEAR_BELIEF)
    hunches = torch.cat([NONLINEAR_ACTIONS * now, nonlinear]), torch.cat([now, linearly])
    return search(samples, hunches, judge, budget, draws)[:2]
