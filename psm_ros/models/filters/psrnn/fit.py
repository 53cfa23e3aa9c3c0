"""Fits a predictive state recurrent network (thesis 4.3, in the form of section 5.2)."""

from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.filters.psrnn.step import Psrnn
from psm_ros.models.heads.readouts.fit import fit_readout
from psm_ros.models.symbols.fit import fit_alphabet, one_hot
from psm_ros.models.symbols.step import Alphabet
from psm_ros.numerics.features import FeatureMap, embed
from psm_ros.numerics.ops import Array, outer
from psm_ros.numerics.regression import factor, gram_of
from psm_ros.training.random_features import Rng, median_distance, randomised
from psm_ros.training.result import KindFit
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline

STATE_SIZE = 20
HISTORY = 5
FUTURE = 3
MOST_SAMPLES = 5000
# The update only reweights by the kernel, so that of the readings must be narrow.
NEIGHBOURS = 0.07  # the share of pairs within its bandwidth
STAGE_TWO_RIDGE = 1e-3
IGNORES_COMMANDS = "A PSRNN ignores commands: it predicts the same whatever they are."


class Terms(NamedTuple):
    """W = Σ a ⊗ b ⊗ c over the rows (equation 5.14)."""

    a: Tensor
    b: Tensor  # φ(o)
    c: Tensor  # ψ of the next step
    states: Tensor  # from stage one
    features: Alphabet | FeatureMap
    symbols: Tensor | None


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    stages, terms = two_stages(timeline, settings, rng, STATE_SIZE, progress)
    blocks = zip(terms.a.split(256), terms.b.split(256), terms.c.split(256), strict=True)
    tensor = sum(a.mT @ outer(b, c) for a, b, c in blocks)
    return with_head(stages, terms, Psrnn, [tensor], progress)


def two_stages(
    timeline: Timeline, settings: Settings, rng: Rng, size: int, progress: Progress
) -> tuple[Stages, Terms]:
    progress("Two-stage regression", 0.0)
    [fold] = timeline.folds(1)
    size = settings.state_size or size
    stages = Stages(fold, settings, rng, HISTORY, FUTURE, MOST_SAMPLES)
    sample = stages.windows
    alphabet, symbols = fit_alphabet(fold) if fold.discrete else (None, None)

    def encoded(window: Tensor) -> Tensor:
        """Symbols have no order, so they are one-hot encoded."""
        return window if alphabet is None else one_hot(alphabet, window).flatten(1).double()

    map_h = stages.features(encoded(sample.past_observations), size, linear=True)
    map_f = stages.features(encoded(sample.future_observations), size, linear=True)

    def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
        history = with_constant(embed(map_h, encoded(w.past_observations)))
        return [(history, embed(map_f, encoded(w.future_observations)))]

    [denoise] = stages.stage_one(examples)
    [(history, _)] = examples(sample)
    states = denoise(history)
    shifted = embed(map_f, encoded(sample.next_observations))
    lower = factor(gram_of(states) / len(states), STAGE_TWO_RIDGE)
    a = torch.cholesky_solve(states.mT, lower).mT / len(states)
    now = encoded(sample.observation)
    if alphabet is not None:
        return stages, Terms(a, now, shifted, states, alphabet, symbols)
    map_o = stages.features(now, size, median_distance(now, NEIGHBOURS) / median_distance(now))
    return stages, Terms(a, embed(map_o, now), shifted, states, map_o, None)


def with_head(
    stages: Stages, terms: Terms, cls: type, tensors: list[Array], progress: Progress
) -> KindFit:
    """Build a filter of this class, and fit its head. `tensors` lie between features and bias."""
    initial = terms.states.mean(0) / terms.states.mean(0).norm()
    weights = cls(terms.features, *tensors, torch.zeros_like(initial), initial)
    weights = tree.apply(lambda tensor: tensor.float().contiguous(), weights)
    if stages.settings.start == "random":
        weights = randomised(weights, [*weights._fields[1:-2], "initial"], stages.rng)
    progress("Two-stage regression", 1.0)
    refined = list(weights._fields[1:])
    if not stages.fold.discrete:
        refined += tree.leaves(weights.features, "features.")
    result = fit_readout(stages, weights, refined, progress, False, terms.symbols)
    return result._replace(cautions=(IGNORES_COMMANDS,)) if stages.fold.widths[1] else result
