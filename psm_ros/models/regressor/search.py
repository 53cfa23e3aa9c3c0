"""Fits a layer in closed form, and searches for the features that it needs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import tee
from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.regressor.dictionary import Dictionary, breed, draw
from psm_ros.models.regressor.layer import Layer, layer_features
from psm_ros.numerics.regression import gram_of
from psm_ros.numerics.relevance import RelevanceRidge
from psm_ros.training.random_features import Rng
from psm_ros.training.remainder import sum_terms

FEATURES = 192
RIDGE_FACTORS = (1.0, 10.0, 100.0, 1e3, 1e4)
TOLERANCE = 0.04  # the share of the gain, on a log scale, that may be traded for caution


Judge = Callable[[Iterable[Layer]], Iterator[float]]
"""Takes ever more cautious layers, and yields the errors to expect of them, as shares of a simple
predictor's. It may look one layer ahead, and so leave the last unjudged."""
More = Callable[[Callable[[Tensor, Tensor], list[Tensor]]], list[Tensor]]
"""Adds up a function of x and y over further samples."""


class Budget(NamedTuple):
    rounds: int
    patience: int  # rounds without a better validation error


class Samples(NamedTuple):
    x: Tensor
    y: Tensor
    mean: Tensor  # of x
    scale: Tensor

    @property
    def standard(self) -> Tensor:
        return (self.x - self.mean) / self.scale


class Choice(NamedTuple):
    """All that is chosen on validation data. With samples, it fixes the layer."""

    dictionary: Dictionary
    prior: Tensor  # the relative variance of each feature's weights
    ridge_factor: float  # multiplies the penalty, since one-step evidence is too trusting


class Regression:
    """The sums of the targets' regression on the inputs and on one dictionary's features."""

    def __init__(self, samples: Samples, dictionary: Dictionary, more: More | None = None) -> None:
        self._frequencies = dictionary.frequencies / samples.scale[:, None]
        self._phases = dictionary.phases - samples.mean @ self._frequencies
        z = layer_features(samples.standard, *dictionary)
        centre, self._level = z.mean(0), samples.y.mean(0)
        sums = _sums(z.sub_(centre), samples.y - self._level)
        if more:
            shifts = samples.mean, samples.scale, dictionary, centre, self._level
            sums = sum_terms([sums, more(partial(_shifted_sums, *shifts))])
        self._count = int(sums[0])
        z_mean, y_mean, gram, moment, power = (x / self._count for x in sums[1:])
        self.gram, self._moment = gram - z_mean.outer(z_mean), moment - z_mean.outer(y_mean)
        self._power, self._level, centre = power - y_mean**2, self._level + y_mean, centre + z_mean
        self.feature_scale = torch.cat([samples.scale, torch.ones_like(self._phases)])
        self.feature_mean = centre * self.feature_scale
        self.feature_mean[: len(samples.mean)] += samples.mean

    def ridge(self, prior: Tensor) -> RelevanceRidge:
        return RelevanceRidge(self.gram, self._moment, self._power, self._count, prior)

    def layer(self, weights: Tensor) -> Layer:
        readout = weights.mT / self.feature_scale
        bias = self._level - readout @ self.feature_mean
        exact = Layer(self._frequencies, self._phases, readout, bias)
        return tree.apply(lambda tensor: tensor.float().contiguous(), exact)


def _sums(z: Tensor, y: Tensor) -> list[Tensor]:
    return [z.new_tensor(len(z)), z.sum(0), y.sum(0), gram_of(z), z.mT @ y, y.square().sum(0)]


def _shifted_sums(
    mean: Tensor, scale: Tensor, dictionary: Dictionary, centre: Tensor, level: Tensor, *xy: Tensor
) -> list[Tensor]:
    return _sums(layer_features((xy[0] - mean) / scale, *dictionary).sub_(centre), xy[1] - level)


def search(
    samples: Samples,
    priors: tuple[Tensor, Tensor],
    judge: Judge,
    budget: Budget,
    rng: Rng,
) -> tuple[Choice, Layer, float]:
    """Alternate regression and breeding.

    `priors` say how likely each input is to act nonlinearly, and linearly.
    """
    interest, linear_prior = priors
    prior = torch.cat([linear_prior, interest.new_full((FEATURES,), 8 / FEATURES)])
    standard, inputs = samples.standard, len(interest)
    dictionary = draw(standard, interest, FEATURES, rng)
    tried: list[tuple[float, int, Choice, Layer]] = []
    for number in range(budget.rounds):
        regression = Regression(samples, dictionary)
        if number:
            prior = regression.ridge(prior).update()[0]
        ridge, last = regression.ridge(prior), float("inf")
        layers, judged = tee(map(regression.layer, map(ridge.weights, RIDGE_FACTORS)))
        for error, ridge_factor, layer in zip(judge(judged), RIDGE_FACTORS, layers, strict=False):
            tried.append((error, number, Choice(dictionary, prior, ridge_factor), layer))
            if error > last:
                break
            last = error
        least, best_round, *_ = min(tried, key=lambda entry: entry[0])
        if number - best_round >= budget.patience or number == budget.rounds - 1:
            break
        prior, use = ridge.update()
        dictionary, prior[inputs:] = breed(
            dictionary, use[inputs:], prior[inputs:], standard, interest, rng
        )
    # Of those that keep nearly all the gain, the most cautious strays least when the robot does
    # something new.
    good = [entry for entry in tried if entry[0] <= max(least, least ** (1 - TOLERANCE))]
    error, _, choice, layer = max(good, key=lambda entry: (entry[2].ridge_factor, entry[1]))
    return choice, layer, error
