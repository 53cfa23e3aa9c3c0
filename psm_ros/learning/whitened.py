"""Lets Adam move a precisely fitted layer without wrecking it."""

import torch
from torch import Tensor

from psm_ros.learning.dictionary import Dictionary
from psm_ros.learning.layer_search import Choice, More, Regression, Samples
from psm_ros.learning.moves import Adjustable
from psm_ros.learning.random_features import Draws
from psm_ros.models.layer import Layer, apply_layer
from psm_ros.numerics.regression import factor

SPARE_FEATURES = 64
READOUT_RATE = 0.2
FREQUENCY_RATE = 0.5


class WhitenedLayer(Adjustable):
    """The readout moves along whitened features, in units of the one-step residual.

    A frequency moves the less, the more weight its feature carries. Spare features that read all
    inputs, the belief included, start with next to no weight and so are free to move.
    """

    def __init__(self, samples: Samples, choice: Choice, draws: Draws, more: More | None) -> None:
        inputs, (frequencies, phases) = len(samples.mean), choice.dictionary
        linear, nonlinear = choice.prior.tensor_split([inputs])
        spare = draws.normal(inputs, SPARE_FEATURES)
        dictionary = Dictionary(
            _widen(frequencies, 0.7 * spare / spare.norm(dim=0)),
            _widen(phases, draws.normal(SPARE_FEATURES)),
        )
        prior = torch.cat([linear, _widen(nonlinear, nonlinear.new_full((SPARE_FEATURES,), 1e-30))])
        regression = Regression(samples, dictionary, more)
        ridge = regression.ridge(prior)
        super().__init__(regression.layer(ridge.weights(choice.caution)), Layer._fields)

        penalties = (ridge.penalty.log().mean().exp() * choice.caution / prior).clamp(1e-11, 0.3)
        whitening = factor(regression.gram, penalties).inverse() / regression.feature_scale
        residual = (samples.y - apply_layer(self.start, samples.x.float())).std(0).float()
        leverage = self.start.readout[:, inputs:] / residual[:, None].clamp(min=1e-9)
        self._freedom = FREQUENCY_RATE / (1 + leverage.square().mean(0).sqrt())
        self._step = READOUT_RATE * residual
        self._whitening, self._feature_mean = whitening.float(), regression.feature_mean.float()
        self._mean, self._turning = (
            samples.mean.float(),
            self._freedom / samples.scale.float()[:, None],
        )

    def _moved(self, moves: dict[str, Tensor]) -> Layer:
        turn = moves["frequencies"] * self._turning
        lean = self._step[:, None] * moves["readout"] @ self._whitening
        return Layer(
            self.start.frequencies + turn,
            self.start.phases + moves["phases"] * self._freedom - self._mean @ turn,
            self.start.readout + lean,
            self.start.bias + self._step * moves["bias"] - lean @ self._feature_mean,
        )


def _widen(old: Tensor, spare: Tensor) -> Tensor:
    """Half of the spare features become waves, and half steps."""
    pairs = zip(old.chunk(2, -1), spare.chunk(2, -1), strict=True)
    return torch.cat([part for pair in pairs for part in pair], -1)
