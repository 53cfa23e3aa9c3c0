"""Judges one-step maps by their roll-outs, on recorded commands and on nudged ones.

Where a robot repeats its motion or runs under a controller, validation data looks just like
training data. A map can then fit both while it is wild a little way off. Such a map gives itself
away: a more cautious fit agrees with it on the recorded commands, but not on nudged ones.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from psm_ros.models.heads.arx.fit import direct
from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.narx.step import roll_out
from psm_ros.models.regressor.context import recent_steps
from psm_ros.models.regressor.layer import Layer
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import Timeline, subsample

MOST_CHECKS = 400
NUDGED = 4  # one origin in this many
NUDGE = 0.5  # standard deviations


class WhatIfJudge:
    def __init__(self, fold: Timeline, lags: int, linear: Linear, rng: Rng) -> None:
        self._fold, self._checks = fold, subsample(fold.validation, MOST_CHECKS)
        self._linear_error = fold.error(direct(linear, fold, self._checks), self._checks) + 1e-30
        twins, d_a = self._checks[::NUDGED], fold.widths[1]
        at = torch.cat([self._checks, twins])
        plans = fold.future(at)[1].unflatten(1, (fold.horizon, d_a))
        # A step of random size, from a random time in the first half of the horizon on.
        begun = (
            torch.arange(fold.horizon, device=fold.device)
            >= (rng.uniform(len(twins), 1) * fold.horizon / 2).floor()
        )
        nudged = plans[-len(twins) :] + NUDGE * begun[..., None] * rng.normal(len(twins), 1, d_a)
        plans[-len(twins) :] = nudged.clamp(fold.actions.amin(0), fold.actions.amax(0))
        self._inputs = (
            recent_steps(fold.past(at), lags),
            fold.past(at, 1)[0],
            plans.flatten(1),
        )

    def __call__(self, layers: Iterable[Layer]) -> Iterator[float]:
        for (error, response), (_, safer) in pairwise(map(self._try, layers)):
            fickleness = float((response - safer).square().mean().nan_to_num(np.inf))
            yield (error + fickleness) / self._linear_error

    def _try(self, layer: Layer) -> tuple[float, Tensor]:
        """The validation error, and how the predictions respond to the nudges."""
        paths = roll_out(layer, *self._inputs, self._fold.horizon)
        plain, nudged = paths.tensor_split([len(self._checks)])
        return self._fold.error(plain, self._checks), nudged - plain[::NUDGED]
