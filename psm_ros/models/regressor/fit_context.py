"""The contexts of a timeline's steps, and what is assumed of them before any data is seen."""

import torch
from torch import Tensor

from psm_ros.models.regressor.context import ContextMap, context
from psm_ros.training.timeline import Timeline, subsample

INPUT_BUDGET = 128  # readings and actions in a context, which sets the number of lags
BELIEF_SPREAD = 0.25  # of the recalled belief's widest component
NONLINEAR_FADE = 0.6  # for each step of age
NONLINEAR_ACTIONS = 0.3  # their prior weight in the nonlinear features


def lags_for(timeline: Timeline) -> int:
    return min(max(INPUT_BUDGET // sum(timeline.widths), 3), 16, timeline.window - 1)


def fit_context_map(timeline: Timeline, beliefs: Tensor, used: bool) -> ContextMap:
    sample = beliefs[subsample(timeline.origins(validation=None), 4000)]
    spread = sample.std(0).max().clamp(min=1e-4)
    gain = (used * BELIEF_SPREAD / spread).repeat(sample.shape[1])
    return ContextMap(sample.mean(0), gain, lags_for(timeline))


def contexts(
    context_map: ContextMap, timeline: Timeline, beliefs: Tensor, origins: Tensor
) -> Tensor:
    """`beliefs` are those at the origins."""
    return context(context_map, beliefs, timeline.past(origins))


def scales(x: Tensor) -> Tensor:
    return x.std(0).clamp(min=1e-5)


def priors(timeline: Timeline, lags: int, linear_fade: float) -> tuple[Tensor, Tensor]:
    """How likely each entry of the recent steps is to act nonlinearly, and linearly.

    Newer steps matter more, and most robots respond about linearly to their commands.
    """
    d_o, d_a = timeline.widths

    def fading(rate: float, action: float) -> Tensor:
        age = rate ** torch.arange(lags, dtype=torch.float64, device=timeline.device)
        recent = age.repeat_interleave(d_o), action * rate * age.repeat_interleave(d_a)
        return torch.cat([age.new_ones(d_o), *recent])

    return fading(NONLINEAR_FADE, NONLINEAR_ACTIONS), fading(linear_fade, 1.0)
