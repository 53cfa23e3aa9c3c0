"""Moves a head towards recent data, and only as far as that data demands (thesis 8.2.4).

Each regression is on the residuals, so its ridge pulls towards the present weights. What recent
data does not excite stays as it was learned.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from psm_ros.models.heads.arx.fit import direct
from psm_ros.models.heads.arx.step import Linear, linear_inputs
from psm_ros.models.heads.ensemble.fit import assemble
from psm_ros.models.heads.ensemble.fit_decoder import StandardisedDecoder, decoded
from psm_ros.models.heads.ensemble.fit_member import Member
from psm_ros.models.heads.ensemble.fit_rollout import one_step_samples, rolled
from psm_ros.models.heads.ensemble.step import Ensemble, pick_decoder, pick_layer
from psm_ros.models.heads.ensemble.whitened import Whitened
from psm_ros.models.regressor.context import ContextMap
from psm_ros.models.regressor.dictionary import Dictionary
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.models.regressor.search import RIDGE_FACTORS, Regression
from psm_ros.numerics.regression import gram_of, nested_ridge
from psm_ros.training.random_features import Rng
from psm_ros.training.refinement import Schedule, refine, squared_error
from psm_ros.training.scan import Filtered
from psm_ros.training.stages import with_constant
from psm_ros.training.timeline import Timeline, subsample

PENALTIES = (1e-1, 1e-3, 1e-5, 1e-7)
MOST_SAMPLES = 4000
UPDATES = 2  # of the prior, which starts from how much the layer uses each feature
WHITENING = 1e-3
STEPS = 192  # of refinement, over all members


def tune_ensemble(head: Ensemble, filtered: Filtered, fold: Timeline, rng: Rng) -> Ensemble:
    context_map, count, members = head.context_map, len(head.one_steps.bias), []
    linear = _tuned_path(head.linear, fold)

    def refined(start: Any, predict: Any) -> Any:
        schedule = Schedule(STEPS // count, through_time=1)
        loss = squared_error(predict)
        return refine(filtered, start, loss, fold, schedule, rng, lambda _: None)[0]

    for k in range(count):
        one_step = _tuned_step(pick_layer(head.one_steps, k), context_map, fold, filtered.beliefs)
        old = pick_decoder(head.decoders, k)
        decoder = StandardisedDecoder(context_map, fold, filtered.beliefs, linear, old, rng)
        one_step = refined(one_step, lambda layer, *at: rolled(layer, context_map, *at))
        decoder = refined(decoder, lambda decoder, *at: decoded(decoder, context_map, linear, *at))
        members.append(Member(fold, linear, one_step, decoder))
    tuned = assemble(members, context_map, filtered.beliefs, linear)[0]
    return tuned._replace(reach=tuned.reach.maximum(head.reach))


def _tuned_path(linear: Linear, fold: Timeline) -> Linear:
    at, (d_o, d_a) = subsample(fold.origins(), MOST_SAMPLES), fold.widths
    future, actions, known = fold.future(at)
    x = with_constant(linear_inputs(fold.past(at), actions)).roll(1, 1)
    y = (future - direct(linear, fold, at)) * known
    ahead = torch.arange(y.shape[1], device=y.device) // d_o + 1
    gram, moment, widths = gram_of(x), x.mT @ y, x.shape[1] - actions.shape[1] + d_a * ahead
    changes = (nested_ridge(gram, moment, penalty * len(x), widths) for penalty in PENALTIES)
    tried = [Linear(linear.weights + change[1:].mT, linear.bias + change[0]) for change in changes]
    return _best([linear, *tried], lambda path, at: direct(path, fold, at), fold)


def _tuned_step(layer: Layer, context_map: ContextMap, fold: Timeline, beliefs: Tensor) -> Whitened:
    """The change is sparse in the layer's own features, which lets it carry beyond the data."""
    samples = one_step_samples(context_map, fold, beliefs, MOST_SAMPLES, MOST_SAMPLES)
    frequencies = layer.frequencies.double()
    dictionary = Dictionary(
        frequencies * samples.scale[:, None], layer.phases + samples.mean @ frequencies
    )
    left = samples._replace(y=samples.y - apply_layer(layer, samples.x.float()))
    regression = Regression(left, dictionary)
    sizes = (layer.readout[: samples.wanted] * regression.feature_scale).square()
    prior = (sizes / sizes.sum(1, keepdim=True).clamp(min=1e-30)).sum(0).sqrt() + 1e-8
    for _ in range(UPDATES):
        prior = regression.ridge(prior).update()[0]
    changes = map(regression.layer, map(regression.ridge(prior).weights, RIDGE_FACTORS))
    tried = [
        layer._replace(readout=layer.readout + c.readout, bias=layer.bias + c.bias) for c in changes
    ]
    best = _best(
        [layer, *tried], lambda one, at: rolled(one, context_map, fold, beliefs[at], at), fold
    )
    features = regression.gram, WHITENING, regression.feature_mean, regression.feature_scale
    return Whitened(best, samples, *features)


def _best(tried: list[Any], predict: Callable[[Any, Tensor], Tensor], fold: Timeline) -> Any:
    return min(tried, key=lambda one: fold.error(predict(one, fold.validation), fold.validation))
