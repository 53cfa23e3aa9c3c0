"""Moves a one-step map towards recent data. See `blend/tuning.py`."""

from collections.abc import Iterator

from psm_ros.models.heads.narx.fit import one_step_samples
from psm_ros.models.heads.narx.step import Narx
from psm_ros.models.regressor.dictionary import Dictionary
from psm_ros.models.regressor.layer import apply_layer
from psm_ros.models.regressor.search import RIDGE_FACTORS, Regression
from psm_ros.training.timeline import Timeline

MOST_SAMPLES = 4000
UPDATES = 2  # of the prior, which starts from how much the layer uses each feature


def tuned_maps(narx: Narx, fold: Timeline) -> Iterator[Narx]:
    """Ever more cautious ones.

    The change is sparse in the map's own features, which lets it carry beyond the data.
    """
    layer = narx.one_step
    samples = one_step_samples(fold, narx.lags, MOST_SAMPLES)
    frequencies = layer.frequencies.double()
    dictionary = Dictionary(
        frequencies * samples.scale[:, None], layer.phases + samples.mean @ frequencies
    )
    left = samples._replace(y=samples.y - apply_layer(layer, samples.x.float()))
    regression = Regression(left, dictionary)
    sizes = (layer.readout * regression.feature_scale).square()
    prior = (sizes / sizes.sum(1, keepdim=True).clamp(min=1e-30)).sum(0).sqrt() + 1e-8
    for _ in range(UPDATES):
        prior = regression.ridge(prior).update()[0]
    for change in map(regression.layer, map(regression.ridge(prior).weights, RIDGE_FACTORS)):
        moved = layer._replace(
            readout=layer.readout + change.readout, bias=layer.bias + change.bias
        )
        yield narx._replace(one_step=moved)
