"""Fits a predictive state recurrent network (thesis 4.3, in the form of section 5.2)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.filters.psrnn.step import Psrnn
from psm_ros.models.heads.readouts.fit import fit_readout
from psm_ros.models.symbols.fit import fit_alphabet
from psm_ros.numerics.features import embed
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import factor, gram_of
from psm_ros.training.random_features import Rng, median_distance, scrambled
from psm_ros.training.result import KindFit
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline

STATE_SIZE = 20
HISTORY, FUTURE = 5, 3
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
    features: Any
    symbols: Tensor | None


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    stages, terms = two_stages(timeline, settings, rng, STATE_SIZE, progress)
    parts = zip(*(x.split(256) for x in terms[:3]), strict=True)
    tensor = sum(a.mT @ outer(b, c) for a, b, c in parts)
    return finish(stages, terms, Psrnn, [tensor], progress)


def two_stages(
    timeline: Timeline, settings: Settings, rng: Rng, size: int, progress: Progress
) -> tuple[Stages, Terms]:
    progress("Two-stage regression", 0.0)
    [fold], size = timeline.folds(1), settings.state_size or size
    stages = Stages(fold, settings, rng, HISTORY, FUTURE, MOST_SAMPLES)
    sample, d_o = stages.windows, fold.widths[0]
    features, symbols = fit_alphabet(fold) if fold.discrete else (None, None)

    def steps(window: Tensor) -> Tensor:
        """Symbols have no order, so they are spelt as indicators."""
        if features is None:
            return window
        return features.encode(window.unflatten(1, (-1, d_o)).float()).flatten(1).double()

    map_h, map_f = (
        stages.features(steps(x), size, linear=True)
        for x in (sample.past_observations, sample.future_observations)
    )

    def history(w: Windows) -> Tensor:
        return with_constant(embed(map_h, steps(w.past_observations)))

    [denoise] = stages.stage_one(
        lambda w: [(history(w), embed(map_f, steps(w.future_observations)))]
    )
    states, shifted = denoise(history(sample)), embed(map_f, steps(sample.next_observations))
    lower = factor(gram_of(states) / len(states), STAGE_TWO_RIDGE)
    a = torch.cholesky_solve(states.mT, lower).mT / len(states)
    if features is not None:
        return stages, Terms(a, steps(sample.observation), shifted, states, features, symbols)
    near, usual = (median_distance(sample.observation, share) for share in (NEIGHBOURS, 0.5))
    map_o = stages.features(sample.observation, size, near / usual)
    return stages, Terms(a, embed(map_o, sample.observation), shifted, states, map_o, None)


def finish(
    stages: Stages, terms: Terms, layout: Any, tensors: list[Any], progress: Progress
) -> KindFit:
    """`tensors` are the fields of `layout` between its features and its bias."""
    initial = terms.states.mean(0) / terms.states.mean(0).norm()
    weights = layout(terms.features, *tensors, torch.zeros_like(initial), initial)
    weights = tree.apply(lambda tensor: tensor.float().contiguous(), weights)
    learned = layout._fields[1:-2]
    if stages.settings.start == "random":
        weights = scrambled(weights, [*learned, "initial"], stages.rng)
    progress("Two-stage regression", 1.0)
    maps = [] if stages.fold.discrete else list(tree.leaves(weights.features, "features."))
    result = fit_readout(
        stages, weights, [*layout._fields[1:], *maps], progress, False, terms.symbols
    )
    return result._replace(cautions=(IGNORES_COMMANDS,) * bool(stages.fold.widths[1]))
