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
from psm_ros.learning.layer_search import Choice, Samples, search
from psm_ros.learning.linear_path import direct
from psm_ros.learning.random_features import Draws
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.models.context import Memory, lags_for, recall
from psm_ros.models.layer import Layer
from psm_ros.models.linear import Linear
from psm_ros.models.rollout import roll_out

MOST_CHECKS = 400


def one_step_samples(memory: Memory, timeline: Timeline, beliefs: Tensor, most: int) -> Samples:
    origins = thin(timeline.origins(lags_for(*timeline.widths) + 1, 2), most)
    observation, action, _ = timeline.future(origins, 1)
    x = torch.cat([action, contexts(memory, timeline, beliefs[origins], origins)], 1)
    change = observation - timeline.past(origins, 1)[0]
    y = torch.cat([change, recall(memory, beliefs[origins + 1])], 1)
    return Samples(x, y, change.shape[1], x.mean(0), scales(x, beliefs.shape[1]))


def rolled(one_step: Layer, memory: Memory, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    """Predictions for a whole horizon from each origin, given the belief there."""
    start, reading = contexts(memory, timeline, beliefs, origins), timeline.past(origins, 1)[0]
    return roll_out(one_step, start, reading, timeline.future(origins)[1], timeline.horizon)


def search_one_step(
    samples: Samples,
    memory: Memory,
    timeline: Timeline,
    beliefs: Tensor,
    linear: Linear,
    rounds: int,
    draws: Draws,
) -> tuple[Choice, Layer]:
    """Each candidate is judged by the error of its whole roll-out."""
    checks, d_q = thin(timeline.validation, MOST_CHECKS), beliefs.shape[1]
    linear_error = timeline.error(direct(linear, timeline, checks), checks) + 1e-30

    def judge(layer: Layer) -> float:
        predictions = rolled(layer, memory, timeline, beliefs[checks], checks)
        return timeline.error(predictions, checks) / linear_error

    # Recent steps matter most, and most robots respond about linearly to their commands.
    now = samples.x.new_ones(timeline.widths[1])
    nonlinear = fading(timeline, d_q, 0.6, NONLINEAR_ACTIONS, NONLINEAR_BELIEF)
    linearly = fading(timeline, d_q, 0.8, 1.0, LINEAR_BELIEF)
    hunches = torch.cat([NONLINEAR_ACTIONS * now, nonlinear]), torch.cat([now, linearly])
    return search(samples, hunches, judge, rounds, draws)[:2]
