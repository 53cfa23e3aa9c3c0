"""Fits the default model's one-step map in closed form."""

from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.learning.dictionary import Dictionary, breed, draw
from psm_ros.learning.random_features import Draws
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.models.rollout import OneStep, memory, recent, roll_out, step_features, step_inputs
from psm_ros.numerics.regression import factor, gram_of
from psm_ros.numerics.relevance import RelevanceRidge

FEATURES = 192
INPUT_BUDGET = 128  # readings and actions, which sets the number of lags
CAUTIONS = (1.0, 10.0, 100.0, 1000.0)
PATIENCE = 4  # rounds without a better validation error
MOST_SAMPLES = 6000
MOST_CHECKS = 600
AREL=0.3
QREL=0.03
QLIN=1e-4
TOL=0.04
FADE=0.8


class Choice(NamedTuple):
    """All that is chosen on validation data. With samples, it fixes the map."""

    dictionary: Dictionary
    prior: Tensor  # the relative variance of each feature's weights
    caution: float  # multiplies the penalty, since one-step evidence is too trusting


class Samples:
    """One-step inputs and targets from some origins, in the scales of the training data."""

    def __init__(self, timeline: Timeline, beliefs: Tensor, origins: Tensor, like: "Samples | None" = None) -> None:
        lags, d_q = lags_for(timeline), beliefs.shape[1]
        spread = beliefs[origins].std(0).max().clamp(min=1e-4).expand(d_q)
        self.belief_scaling = like.belief_scaling if like else (beliefs[origins].mean(0), 0.25 / spread)
        reading, changes, commands = recent(*timeline.past(origins), lags)
        observation, action, _ = timeline.future(origins, 1)
        before, after = (memory(beliefs[at], *self.belief_scaling) for at in (origins, origins + 1))
        commands = torch.cat([action.float(), commands], 1)
        self.x = step_inputs(reading, changes, commands, before).double()
        self.y = torch.cat([observation - reading, after], 1)
        self.d_o = reading.shape[1]
        scale = torch.cat([self.x[:, :-d_q].std(0).clamp(min=1e-5), self.x.new_full((d_q,), 0.25)])
        self.mean, self.scale = (like.mean, like.scale) if like else (self.x.mean(0), scale)
        self.standard = (self.x - self.mean) / self.scale


class Regression:
    """The sums of the targets' regression on the inputs and on one dictionary's features."""

    def __init__(self, samples: Samples, dictionary: Dictionary) -> None:
        self._samples = samples
        self._frequencies = dictionary.frequencies / samples.scale[:, None]
        self._phases = dictionary.phases - samples.mean @ self._frequencies
        z, y = step_features(samples.standard, *dictionary), samples.y - samples.y.mean(0)
        self._centre = z.mean(0)
        z -= self._centre
        self.gram, self._moment, self._power = gram_of(z) / len(z), z.mT @ y / len(z), y.square().mean(0)
        self.feature_scale = torch.cat([samples.scale, torch.ones_like(self._phases)])
        self.feature_mean = self._centre * self.feature_scale
        self.feature_mean[: len(samples.mean)] += samples.mean
        self._belief_weights = torch.cholesky_solve(self._moment[:, samples.d_o :], factor(self.gram, 0.03))

    def ridge(self, prior: Tensor) -> RelevanceRidge:
        d_o, count = self._samples.d_o, len(self._samples.y)
        return RelevanceRidge(self.gram, self._moment[:, :d_o], self._power[:d_o], count, prior)

    def model(self, change_weights: Tensor) -> OneStep:
        readout = torch.cat([change_weights, self._belief_weights], 1).mT / self.feature_scale
        bias = self._samples.y.mean(0) - readout @ self.feature_mean
        exact = OneStep(*self._samples.belief_scaling, self._frequencies, self._phases, readout, bias)
        return tree.apply(lambda tensor: tensor.float().contiguous(), exact)

    def solve(self, choice: Choice) -> OneStep:
        return self.model(self.ridge(choice.prior).weights(choice.caution))


def lags_for(timeline: Timeline) -> int:
    return min(max(INPUT_BUDGET // sum(timeline.widths), 3), 16)


def training_samples(timeline: Timeline, beliefs: Tensor) -> Samples:
    return Samples(timeline, beliefs, thin(timeline.origins(lags_for(timeline) + 1, 2), MOST_SAMPLES))


def rolled(model: OneStep, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    """Predictions for a whole horizon from each origin, given the belief there."""
    actions = timeline.future(origins)[1]
    return roll_out(model, beliefs, *timeline.past(origins), actions, timeline.horizon)


def search(timeline: Timeline, beliefs: Tensor, samples: Samples, linear_error: float, rounds: int, draws: Draws) -> Choice:
    """Alternate regression and breeding, judging each round by the error of the whole roll-out."""
    interest, prior = _prior_beliefs(timeline, beliefs.shape[1])
    dictionary, inputs = draw(samples.standard, interest, FEATURES, draws), len(interest)
    checks = thin(timeline.validation, MOST_CHECKS)
    tried: list[tuple[float, int, Choice]] = []
    for number in range(rounds):
        regression = Regression(samples, dictionary)
        if number:
            prior = regression.ridge(prior).update()[0]
        ridge, last = regression.ridge(prior), float("inf")
        for caution in CAUTIONS:
            model = regression.model(ridge.weights(caution))
            error = timeline.error(rolled(model, timeline, beliefs[checks], checks), checks)
            tried.append((error, number, Choice(dictionary, prior, caution)))
            if error > last:
                break
            last = error
        least, best_round, _ = min(tried, key=lambda entry: entry[0])
        if number - best_round >= PATIENCE:
            break
        prior, use = ridge.update()
        dictionary, prior[inputs:] = breed(dictionary, use[inputs:], prior[inputs:], samples.standard, interest, draws)
    # Of those that keep nearly all the gain on the linear path, the most cautious strays least
    # when the robot does something new.
    good_enough = least * max(1.0, linear_error / (least + 1e-30)) ** TOL
    good = [entry for entry in tried if entry[0] <= good_enough]
    import os
    b=max(good, key=lambda entry: (entry[2].caution, entry[1]))
    if os.environ.get("TRACE"): print("   lin/least %.3g rounds %d pick %d c %g"%(linear_error/least,number+1,b[1],b[2].caution))
    return b[2]


def _prior_beliefs(timeline: Timeline, d_q: int) -> tuple[Tensor, Tensor]:
    """How likely each input is to act nonlinearly, and each feature's prior variance.

    Recent steps matter most, and most robots respond about linearly to their commands.
    """
    (d_o, d_a), lags = timeline.widths, lags_for(timeline)
    age = torch.arange(lags + 1, dtype=torch.float64, device=timeline.position.device)

    def by_input(fading: Tensor, action: float, belief: float) -> Tensor:
        changes, commands = fading[:lags].repeat_interleave(d_o), fading.repeat_interleave(d_a)
        return torch.cat([age.new_ones(d_o), changes, action * commands, age.new_full((d_q,), belief)])

    nonlinear = age.new_full((FEATURES,), 8 / FEATURES)
    return by_input(0.6**age, AREL, QREL), torch.cat([by_input(FADE**age, 1.0, QLIN), nonlinear])
