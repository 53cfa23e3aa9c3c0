"""Fits the default model: a filter with a long memory, under the blended head."""

from functools import partial

from psm_ros.models.filters.rff_psr.refine import refine_filter
from psm_ros.models.filters.rff_psr.start import first_filter
from psm_ros.models.heads.arx.fit import LinearPath
from psm_ros.models.heads.blend.fit import fit_blend
from psm_ros.models.heads.blend.step import BELIEF, EXPERTS
from psm_ros.models.heads.narx.fit import fit_narx
from psm_ros.models.regressor.search import Budget
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit, Validation
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline

MOST_FOLDS = 4  # on which the linear path is chosen
FOLD_CHANNELS = 40  # folds times channels, which bounds the time that it takes
QUICK = Budget(rounds=8, patience=3)
THOROUGH = Budget(rounds=40, patience=10)
USUAL_DATA = 6400  # steps of data, which get `refinement_steps`
USUAL_SIZE = 14  # of a state whose refinement takes twice as long as the smallest's


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    [fold] = timeline.folds(1)
    progress("Two-stage regression", 0.0)
    weights, readout = first_filter(fold, settings, rng)
    progress("Two-stage regression", 0.2)
    path = LinearPath(timeline.folds(min(max(FOLD_CHANNELS // sum(fold.widths), 1), MOST_FOLDS)))
    progress("Two-stage regression", 0.4)
    budget = THOROUGH if settings.refinement_steps else QUICK
    narx, final_narx = fit_narx(fold, path.by_fold[0], budget, rng)
    progress("Two-stage regression", 1.0)

    if settings.refinement_steps and settings.use_belief:
        steps = refinement_steps(settings.refinement_steps, len(fold.position), weights.size)
        weights = refine_filter(weights, fold, steps, rng, partial(progress, "Refining"))
        progress("Refining", 1.0)

    beliefs = all_beliefs(weights, fold, fold.origins(validation=True))
    parts = path.by_fold[0], narx, weights.transition, readout
    experts = [expert for expert in range(EXPERTS) if settings.use_belief or expert != BELIEF]
    head = fit_blend(*parts, fold, beliefs, experts)
    final = head._replace(linear=path.final, narx=final_narx)
    return KindFit(weights, final, [Validation(fold, head, beliefs)])


def refinement_steps(usual: int, data: int, size: int) -> int:
    """More data gets up to twice as many steps. A large state gets fewer, as each takes longer."""
    affordable = 2 / (1 + (size / USUAL_SIZE) ** 2)
    return max(round(usual * min(max(data / USUAL_DATA, 0.5), affordable)), 1)
