"""Fits the one-step map in closed form."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.narx.step import Narx
from psm_ros.models.heads.narx.what_if import WhatIfJudge
from psm_ros.models.regressor.context import recent_steps
from psm_ros.models.regressor.fit_context import NONLINEAR_ACTIONS, lags_for, priors, scales
from psm_ros.models.regressor.search import Budget, More, Regression, Samples, search
from psm_ros.training.random_features import Rng
from psm_ros.training.remainder import sum_terms
from psm_ros.training.timeline import Timeline, in_blocks, subsample

LINEAR_FADE = 0.8  # for each step of age
SEARCH_SAMPLES = 3000
FINAL_SAMPLES = 20_000


def fit_narx(fold: Timeline, linear: Linear, budget: Budget, rng: Rng) -> tuple[Narx, Narx]:
    """One map that has not seen the validation data, and the one to keep."""
    lags = lags_for(fold)
    samples = one_step_samples(fold, lags, SEARCH_SAMPLES)
    nonlinear, linearly = priors(fold, lags, LINEAR_FADE)
    now = samples.x.new_ones(fold.widths[1])
    both = torch.cat([NONLINEAR_ACTIONS * now, nonlinear]), torch.cat([now, linearly])
    choice, _, _ = search(samples, both, WhatIfJudge(fold, lags, linear, rng), budget, rng)

    def fitted(validation: bool | None, more: More | None = None) -> Narx:
        x, y = _pairs(fold, lags, subsample(fold.origins(lags + 1, 1, validation), FINAL_SAMPLES))
        regression = Regression(samples._replace(x=x, y=y), choice.dictionary, more)
        weights = regression.ridge(choice.prior).weights(choice.ridge_factor)
        return Narx(regression.layer(weights), lags)

    def over_the_remainder(of: Callable[[Tensor, Tensor], list[Tensor]]) -> list[Tensor]:
        return fold.remainder.total("a one-step map", partial(_chunk_sums, of, lags))

    if fold.remainder:  # beside which the validation data is too little to matter
        narx = fitted(False, over_the_remainder)
        return narx, narx
    return fitted(False), fitted(None)


def one_step_samples(fold: Timeline, lags: int, most: int) -> Samples:
    x, y = _pairs(fold, lags, subsample(fold.origins(lags + 1, 1), most))
    return Samples(x, y, x.mean(0), scales(x))


def _pairs(timeline: Timeline, lags: int, at: Tensor) -> tuple[Tensor, Tensor]:
    reading, action, _ = timeline.future(at, 1)
    x = torch.cat([action, recent_steps(timeline.past(at, lags + 1), lags)], 1)
    return x, reading - timeline.past(at, 1).observations


def _chunk_sums(
    of: Callable[[Tensor, Tensor], list[Tensor]], lags: int, chunk: Timeline
) -> list[Tensor]:
    return sum_terms(of(*_pairs(chunk, lags, at)) for at in in_blocks(chunk.origins(lags + 1, 1)))
