"""Fits RFF-PSR as the thesis prints it: no fixed norm, no linear features, no linear path."""

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.filters.rff_psr_thesis import two_stage
from psm_ros.models.filters.rff_psr_thesis.head import ThesisHead, up_to
from psm_ros.numerics.features import embed
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import ridge
from psm_ros.training.parameters import Scaled
from psm_ros.training.random_features import Rng, fit_features
from psm_ros.training.refinement import refine, squared_error
from psm_ros.training.result import KindFit, Validation, predict_mean
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline, subsample

RECIPE = two_stage.Recipe(
    history=10, future=10, bandwidth=1.0, linear_features=False, fixed_norm=False, filter_ridge=0.01
)
FIXED = ("observation_features", "action_features", "sizes", "ridge", "keep", "fixed_norm")
HEAD_RIDGE = 1e-4
HEAD_BANDWIDTH = 2.0
FILTER_RATE = 1.0
HEAD_RATE = 2.0


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    [fold] = timeline.folds(1)
    progress("Two-stage regression", 0.0)
    weights = two_stage.two_stage_regression(fold, RECIPE, settings, rng)
    progress("Two-stage regression", 0.5)
    head = _fit_head(fold, all_beliefs(weights, fold), settings, rng)
    progress("Two-stage regression", 1.0)
    if settings.refinement_steps:
        head, weights = refine(
            Scaled(weights, [name for name in weights._fields if name not in FIXED], FILTER_RATE),
            Scaled(head, ["readout"], HEAD_RATE),
            squared_error(predict_mean),
            fold,
            (settings.refinement_steps + 1) // 2,
            rng,
            lambda done: progress("Refining", done),
        )
        progress("Refining", 1.0)
    return KindFit(weights, head, [Validation(fold, head, all_beliefs(weights, fold))])


def _fit_head(timeline: Timeline, beliefs: Tensor, settings: Settings, rng: Rng) -> ThesisHead:
    """A ridge regression for each step ahead, on filtered beliefs."""
    origins = subsample(timeline.origins(RECIPE.history), two_stage.MOST_SAMPLES)
    observations, actions, _ = timeline.future(origins)
    d_o, d_a = timeline.widths
    size = (settings.state_size or two_stage.STATE_SIZE) if d_a else 1
    count = settings.features_for(size)
    steps = []
    for k, target in enumerate(observations.split(d_o, 1)):
        so_far = up_to(actions, (k + 1) * d_a)
        features = fit_features(so_far, rng, count, size, HEAD_BANDWIDTH, False)
        missing = size - len(features.projection)
        padded = torch.nn.functional.pad(features.projection, (0, 0, 0, missing))
        features = features._replace(projection=padded)
        readout = ridge(outer(beliefs[origins], embed(features, so_far)), target, HEAD_RIDGE)
        steps.append((*features, readout.reshape(beliefs.shape[1], -1)))
    return tree.apply(Tensor.float, ThesisHead(*map(torch.stack, zip(*steps, strict=True))))
