"""Fits the one-step map of a roll-out in closed form."""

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
from psm_ros.learning.layer_search import Budget, Choice, Samples, search
from psm_ros.learning.random_features import Draws
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.learning.what_if import WhatIfJudge
from psm_ros.models.context import Memory, lags_for, recall
from psm_ros.models.layer import Layer
from psm_ros.models.linear import Linear
from psm_ros.models.rollout import roll_out


def one_step_samples(
    memory: Memory, timeline: Timeline, beliefs: Tensor, most: int, scaled_by: int
) -> Samples:
    """Up to `most`. A dictionary fits only samples with the same scales, hence `scaled_by`."""
    every = timeline.origins(lags_for(*timeline.widths) + 1, 2)

    def inputs(at: Tensor) -> Tensor:
        return torch.cat(
            [timeline.future(at, 1)[1], contexts(memory, timeline, beliefs[at], at)], 1
        )

    origins, usual = thin(every, most), inputs(thin(every, scaled_by))
    change = timeline.future(origins, 1)[0] - timeline.past(origins, 1)[0]
    y = torch.cat([change, recall(memory, beliefs[origins + 1])], 1)
    return Samples(
        inputs(origins), y, change.shape[1], usual.mean(0), scales(usual, beliefs.shape[1])
    )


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
