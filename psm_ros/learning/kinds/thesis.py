"""Fits RFF-PSR as the thesis prints it: no fixed norm, no linear features, no linear path."""

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.learning.moves import Scaled
from psm_ros.learning.random_features import Draws, fit_features
from psm_ros.learning.refinement import Effort, refine, squared
from psm_ros.learning.result import Check, Result, predict_mean
from psm_ros.learning.rff_filter import MOST_SAMPLES, STATE_SIZE, Recipe, two_stage_regression
from psm_ros.learning.scan import all_beliefs
from psm_ros.learning.settings import Progress, Settings
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.models.kinds.thesis import ThesisHead, up_to
from psm_ros.numerics.features import embed
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import ridge

RECIPE = Recipe(
    history=10, future=10, bandwidth=1.0, linear_features=False, fixed_norm=False, filter_ridge=0.01
)
SYSTEM = [
    "to_covariance",
    "covariance_axes",
    "to_extended",
    "extended_observation_axes",
    "extended_action_axes",
    "belief_axes",
    "initial",
]
HEAD_RIDGE = 1e-4
HEAD_BANDWIDTH = 2.0
FILTER_RATE, HEAD_RATE = 1.0, 2.0


def fit(timeline: Timeline, settings: Settings, draws: Draws, progress: Progress) -> Result:
    [fold] = timeline.folds(1)
    progress("Two-stage regression", 0.0)
    weights = two_stage_regression(fold, RECIPE, settings, draws)
    progress("Two-stage regression", 0.5)
    head = _fit_head(fold, all_beliefs(weights, fold), settings, draws)
    progress("Two-stage regression", 1.0)
    if settings.refinement_steps:
        head, weights = refine(
            Scaled(weights, SYSTEM, FILTER_RATE),
            Scaled(head, ["readout"], HEAD_RATE),
            squared(predict_mean),
            fold,
            Effort(-(-settings.refinement_steps // 2), through_time=1),
            draws,
            lambda done: progress("Refining", done),
        )
        progress("Refining", 1.0)
    beliefs = all_beliefs(weights, fold)
    return Result(weights, head, [Check(fold, head, beliefs)])


def _fit_head(timeline: Timeline, beliefs: Tensor, settings: Settings, draws: Draws) -> ThesisHead:
    """A ridge regression for each step ahead, on filtered beliefs."""
    origins = thin(timeline.origins(RECIPE.history), MOST_SAMPLES)
    observations, actions, _ = timeline.future(origins)
    d_o, d_a = timeline.widths
    size = (settings.state_size or STATE_SIZE) if d_a else 1
    count = settings.features_for(size)
    steps = []
    for k, target in enumerate(observations.split(d_o, 1)):
        so_far = up_to(actions, (k + 1) * d_a)
        features = fit_features(so_far, draws, count, size, HEAD_BANDWIDTH, False)
        missing = size - len(features.projection)
        features = features._replace(
            projection=torch.nn.functional.pad(features.projection, (0, 0, 0, missing))
        )
        readout = ridge(outer(beliefs[origins], embed(features, so_far)), target, HEAD_RIDGE)
        steps.append((*features, readout.reshape(beliefs.shape[1], -1)))
    return tree.apply(Tensor.float, ThesisHead(*map(torch.stack, zip(*steps, strict=True))))
