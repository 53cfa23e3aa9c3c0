"""The contexts of a timeline's steps, and what is assumed of them before any data is seen."""

import torch
from torch import Tensor

from psm_ros.models.regressor.context import BeliefScaler, context, lags_for
from psm_ros.training.timeline import Timeline, thin

BELIEF_SPREAD = 0.25  # of the recalled belief's widest component
NONLINEAR_ACTIONS, NONLINEAR_BELIEF, LINEAR_BELIEF = 0.3, 0.03, 1e-4


def fit_belief_scaler(timeline: Timeline, beliefs: Tensor, used: bool) -> BeliefScaler:
    sample = beliefs[thin(timeline.origins(validation=None), 4000)]
    spread = sample.std(0).max().clamp(min=1e-4)
    return BeliefScaler(sample.mean(0), (used * BELIEF_SPREAD / spread).repeat(sample.shape[1]))


def contexts(memory: BeliefScaler, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    """`beliefs` are those at the origins."""
    return context(memory, beliefs, *timeline.past(origins))


def scales(x: Tensor, d_q: int) -> Tensor:
    """Of columns that end with a recalled belief, whose faint components stay faint."""
    return torch.cat([x[:, :-d_q].std(0).clamp(min=1e-5), x.new_full((d_q,), BELIEF_SPREAD)])


def fading(timeline: Timeline, d_q: int, rate: float, action: float, belief: float) -> Tensor:
    """A weight for each entry of a context, which falls by `rate` for each step of its age."""
    d_o, d_a = timeline.widths
    age = rate ** torch.arange(lags_for(d_o, d_a), dtype=torch.float64, device=timeline.device)
    recent = age.repeat_interleave(d_o), action * rate * age.repeat_interleave(d_a)
    return torch.cat([age.new_ones(d_o), *recent, age.new_full((d_q,), belief)])
