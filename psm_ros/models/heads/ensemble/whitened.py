"""Lets Adam move a precisely fitted layer without wrecking it."""

import torch
from torch import Tensor

from psm_ros.models.regressor.dictionary import Dictionary
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.models.regressor.search import Choice, More, Regression, Samples
from psm_ros.numerics.regression import factor
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng

SPARE_FEATURES = 64
READOUT_RATE = 0.2
FREQUENCY_RATE = 0.5


def widened(samples: Samples, choice: Choice, rng: Rng, more: More | None) -> "Whitened":
    """The chosen layer, with spare features that read all inputs, the belief included.

    They start with next to no weight, and so are free to move.
    """
    inputs, (frequencies, phases) = len(samples.mean), choice.dictionary
    linear, nonlinear = choice.prior.tensor_split([inputs])
    spare = rng.normal(inputs, SPARE_FEATURES)
    dictionary = Dictionary(
        _widen(frequencies, 0.7 * spare / spare.norm(dim=0)),
        _widen(phases, rng.normal(SPARE_FEATURES)),
    )
    prior = torch.cat([linear, _widen(nonlinear, nonlinear.new_full((SPARE_FEATURES,), 1e-30))])
    regression = Regression(samples, dictionary, more)
    ridge = regression.ridge(prior)
    penalties = (ridge.penalty.log().mean().exp() * choice.ridge_factor / prior).clamp(1e-11, 0.3)
    features = regression.gram, penalties, regression.feature_mean, regression.feature_scale
    return Whitened(regression.layer(ridge.weights(choice.ridge_factor)), samples, *features)


class Whitened(Parameterisation):
    """The readout moves along whitened features, in units of the one-step residual.

    A frequency moves the less, the more weight its feature carries.
    """

    def __init__(
        self,
        start: Layer,
        samples: Samples,
        gram: Tensor,
        penalties: Tensor | float,
        feature_mean: Tensor,
        feature_scale: Tensor,
    ) -> None:
        super().__init__(start, Layer._fields)
        whitening = factor(gram, penalties).inverse() / feature_scale
        residual = (samples.y - apply_layer(start, samples.x.float())).std(0).float()
        leverage = start.readout[:, len(samples.mean) :] / residual[:, None].clamp(min=1e-9)
        self._freedom = FREQUENCY_RATE / (1 + leverage.square().mean(0).sqrt())
        self._step = READOUT_RATE * residual
        self._whitening, self._feature_mean = whitening.float(), feature_mean.float()
        self._mean = samples.mean.float()
        self._turning = self._freedom / samples.scale.float()[:, None]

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
