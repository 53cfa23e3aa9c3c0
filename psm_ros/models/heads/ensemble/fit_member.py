"""Fits one member of the ensemble: a one-step map and a decoder, on one fold."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.ensemble.decoder import Decoder
from psm_ros.models.heads.ensemble.fit_decoder import StandardisedDecoder, decoded
from psm_ros.models.heads.ensemble.fit_rollout import (
    further_samples,
    one_step_samples,
    rolled,
    search_one_step,
)
from psm_ros.models.heads.ensemble.whitened import widened
from psm_ros.models.regressor.context import ContextMap
from psm_ros.models.regressor.layer import Layer
from psm_ros.models.regressor.search import Budget, Choice, Regression, Samples
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng
from psm_ros.training.refinement import Schedule, refine, squared_error
from psm_ros.training.scan import Filtered
from psm_ros.training.timeline import Timeline

DECODER_SIZE = 48
THROUGH_TIME = 4
QUICK = Budget(rounds=8, patience=3)
PATIENCE = 10
SEARCH_SAMPLES, FINAL_SAMPLES = 3000, 12_000
ROLL_OUT_STEPS = 0.75  # of the decoder's, as each takes longer


class Member(NamedTuple):
    """None of its parts was fitted on the fold's validation data."""

    fold: Timeline
    linear: Linear
    one_step: Layer
    decoder: Decoder


class MemberFit:
    def __init__(self, fold: Timeline, linear: Linear, context_map: ContextMap, rng: Rng) -> None:
        self._fold, self._linear, self._context_map, self._rng = fold, linear, context_map, rng

    def closed_form(self, filtered: Filtered) -> Member:
        """Its decoder is the smallest there is, and corrects nothing."""
        samples, (choice, one_step) = self._search(filtered.beliefs, QUICK)
        if more := further_samples(self._context_map, self._fold, filtered.weights):
            regression = Regression(samples, choice.dictionary, more)
            one_step = regression.layer(regression.ridge(choice.prior).weights(choice.ridge_factor))
        decoder = self._new_decoder(filtered.beliefs, 1).start
        return Member(self._fold, self._linear, one_step, decoder)

    def decoder(
        self,
        filtered: Filtered,
        moving: Parameterisation | None,
        steps: int,
        progress: Callable[[float], None],
    ) -> tuple[Any, ...]:
        """The refined decoder and, if a `moving` filter is given, that filter refined with it."""
        start = self._new_decoder(filtered.beliefs, DECODER_SIZE)
        loss = squared_error(lambda one, *at: decoded(one, self._context_map, self._linear, *at))
        schedule = Schedule(steps, THROUGH_TIME)
        return refine(moving or filtered, start, loss, self._fold, schedule, self._rng, progress)

    def refined(
        self,
        filtered: Filtered,
        decoder: Decoder,
        rounds: int,
        steps: int,
        progress: Callable[[float], None],
    ) -> Member:
        (weights, beliefs), context_map = filtered, self._context_map
        _, (choice, _) = self._search(beliefs, Budget(rounds, PATIENCE))
        samples = one_step_samples(context_map, self._fold, beliefs, FINAL_SAMPLES, SEARCH_SAMPLES)
        more = further_samples(context_map, self._fold, weights)
        start = widened(samples, choice, self._rng, more)
        loss = squared_error(lambda layer, *at: rolled(layer, context_map, *at))
        schedule = Schedule(math.ceil(ROLL_OUT_STEPS * steps), THROUGH_TIME)
        [one_step] = refine(filtered, start, loss, self._fold, schedule, self._rng, progress)
        return Member(self._fold, self._linear, one_step, decoder)

    def _search(self, beliefs: Tensor, budget: Budget) -> tuple[Samples, tuple[Choice, Layer]]:
        data = self._context_map, self._fold, beliefs
        samples = one_step_samples(*data, SEARCH_SAMPLES, SEARCH_SAMPLES)
        return samples, search_one_step(samples, *data, self._linear, budget, self._rng)

    def _new_decoder(self, beliefs: Tensor, size: int) -> StandardisedDecoder:
        data = self._context_map, self._fold, beliefs
        return StandardisedDecoder(*data, self._linear, size, self._rng)
