"""Lets Adam move a precisely fitted one-step map without wrecking it."""

import torch

from psm_ros.learning.dictionary import Dictionary
from psm_ros.learning.one_step import Choice, Regression, Samples
from psm_ros.learning.random_features import Draws
from psm_ros.models.rollout import OneStep, step_features
from psm_ros.numerics.regression import factor

SPARE_FEATURES = 64
READOUT_RATE = 0.2
FREQUENCY_RATE = 0.5
SENS=1.0
WMIN=1e-11


class WhitenedOneStep:
    """The readout moves along whitened features, in units of the one-step residual.

    A frequency moves the less, the more weight its feature carries. Spare features that read all
    inputs, the belief included, start with next to no weight and so are free to move.
    """

    def __init__(self, samples: Samples, choice: Choice, draws: Draws) -> None:
        inputs = len(samples.mean)

        def widen(old: torch.Tensor, spare: torch.Tensor) -> torch.Tensor:
            pairs = zip(old.chunk(2, -1), spare.chunk(2, -1), strict=True)
            return torch.cat([part for pair in pairs for part in pair], -1)

        (frequencies, phases), linear, nonlinear = choice.dictionary, *choice.prior.tensor_split([inputs])
        spare = draws.normal(inputs, SPARE_FEATURES)
        dictionary = Dictionary(widen(frequencies, 0.7 * spare / spare.norm(dim=0)), widen(phases, draws.normal(SPARE_FEATURES)))
        prior = torch.cat([linear, widen(nonlinear, nonlinear.new_full((SPARE_FEATURES,), 1e-30))])
        regression = Regression(samples, dictionary)
        ridge = regression.ridge(prior)
        self.start = regression.model(ridge.weights(choice.caution))

        penalties = (ridge.penalty.log().mean().exp() * choice.caution / prior).clamp(WMIN, 0.3)
        whitening = factor(regression.gram, penalties).inverse() / regression.feature_scale
        features = step_features(samples.x.float(), self.start.frequencies, self.start.phases)
        residual = (samples.y - features @ self.start.readout.mT - self.start.bias).std(0).float()
        leverage = self.start.readout[:, inputs:] / residual[:, None].clamp(min=1e-9)
        self._freedom = FREQUENCY_RATE / (1 + SENS*leverage.square().mean(0).sqrt())
        self._step = READOUT_RATE * residual
        self._whitening, self._feature_mean = whitening.float(), regression.feature_mean.float()
        self._mean, self._scale = samples.mean.float(), samples.scale.float()[:, None]
        self.moves = {
            name: torch.zeros_like(getattr(self.start, name), requires_grad=True)
            for name in ("frequencies", "phases", "readout", "bias")
        }

    def current(self) -> OneStep:
        start, moves = self.start, self.moves
        turn = moves["frequencies"] * self._freedom / self._scale
        lean = self._step[:, None] * moves["readout"] @ self._whitening
        return start._replace(
            frequencies=start.frequencies + turn,
            phases=start.phases + moves["phases"] * self._freedom - self._mean @ turn,
            readout=start.readout + lean,
            bias=start.bias + self._step * moves["bias"] - lean @ self._feature_mean,
        )
