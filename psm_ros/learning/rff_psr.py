"""Fits the default model: an RFF-PSR belief under a rolled-out head with a linear path."""

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.learning.linear_path import LinearPath, direct
from psm_ros.learning.one_step import Regression, Samples, lags_for, rolled, search, training_samples
from psm_ros.learning.random_features import Draws
from psm_ros.learning.refinement import Fitted, Scaled, refine
from psm_ros.learning.scan import all_beliefs
from psm_ros.learning.settings import Progress, Settings
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.learning.two_stage import Recipe, two_stage_regression
from psm_ros.learning.whitened import WhitenedOneStep
from psm_ros.models.belief import BeliefFilter
from psm_ros.models.linear import Linear
from psm_ros.models.rollout import OneStep, RolloutHead

RECIPE = Recipe(
    history=5, future=5, bandwidth=2.0, linear_features=True, fixed_norm=True, filter_ridge=0.3
)
FIXED = ("sizes", "ridge", "fixed_norm")
FILTER_RATE = 0.3
ROUNDS, QUICK_ROUNDS = 24, 8
FINAL_SAMPLES = 20_000
REFIT=1
HEDGE=1.0
GAIN=0.97

def fit_rff_psr(timeline: Timeline, settings: Settings, draws: Draws, progress: Progress) -> tuple[Fitted, Fitted]:
    """The model that has not seen the validation data, and the final one that may have."""
    progress("Two-stage regression", 0.0)
    weights = two_stage_regression(timeline, RECIPE, settings, draws)
    beliefs = all_beliefs(weights, timeline)
    progress("Two-stage regression", 0.2)
    path = LinearPath(timeline)
    linear_error = timeline.error(direct(path.validated, timeline, timeline.validation), timeline.validation)
    progress("Two-stage regression", 0.4)
    samples = training_samples(timeline, beliefs)
    rounds = ROUNDS if settings.refinement_steps else QUICK_ROUNDS
    choice = search(timeline, beliefs, samples, linear_error, rounds, draws)
    progress("Two-stage regression", 1.0)

    refined = None
    if settings.refinement_steps:
        head = WhitenedOneStep(samples, choice, draws)
        belief = _adjustable_filter(weights, head.start, timeline, draws)
        refined, ratio = refine(belief, head, rolled, timeline, settings.refinement_steps, draws, progress)
        if ratio > GAIN: refined=None
    if refined:
        weights, validated = refined
        final = validated
    else:
        validated = Regression(samples, choice.dictionary).solve(choice)
        origins = thin(timeline.origins(lags_for(timeline) + 1, 2, None), FINAL_SAMPLES)
        final = Regression(Samples(timeline, beliefs, origins, samples), choice.dictionary).solve(choice) if REFIT else validated
    mix = _mix(weights, validated, path.validated, timeline)
    return (
        Fitted(weights, RolloutHead(validated, path.validated, *mix)),
        Fitted(weights, RolloutHead(final, path.final(), *mix)),
    )


@torch.no_grad()
def _adjustable_filter(weights: BeliefFilter, head: OneStep, timeline: Timeline, draws: Draws) -> Scaled:
    """Slowed down as far as the head's predictions hang on the filter's exact values."""
    belief = Scaled(weights, [name for name in tree.leaves(weights) if name not in FIXED], 0.01)
    origins = thin(timeline.validation, 200)

    def predictions() -> Tensor:
        beliefs = all_beliefs(belief.current(), timeline, origins)
        return rolled(head, timeline, beliefs[origins], origins)

    before = predictions()
    for move in belief.moves.values():
        move.copy_(draws.normal(*move.shape))
    shift = float((predictions() - before).square().mean())
    for move in belief.moves.values():
        move.zero_()
    effect = (shift / (timeline.error(before, origins) + 1e-30)) ** 0.5 / belief.rate
    belief.rate = FILTER_RATE / (1 + effect)
    return belief


def _mix(weights: BeliefFilter, one_step: OneStep, linear: Linear, timeline: Timeline) -> tuple[Tensor, Tensor]:
    """The roll-out's share, and its reach.

    The share is each channel's least-squares mix on validation data. The reach is the linear
    path's largest error on any data: no true correction has been larger.
    """
    checks = timeline.validation
    origins = torch.cat([checks, thin(timeline.origins(), 4000)])
    misses = timeline.residuals(direct(linear, timeline, origins), origins)
    reach, misses = misses.abs().amax(0) + 1e-12, misses[: len(checks)]
    beliefs = all_beliefs(weights, timeline, checks)[checks]
    gap = (misses - timeline.residuals(rolled(one_step, timeline, beliefs, checks), checks)).clamp(-reach, reach)
    share = ((misses * gap).sum((0, 1)) / gap.square().sum((0, 1))).nan_to_num(0.0).clamp(0, 1)
    left = ((misses - share * gap).square().sum((0, 1)) / misses.square().sum((0, 1))).nan_to_num(1.0)
    share = share * (1 - (1-HEDGE)*left**2)
    return share.tile(timeline.horizon), reach.flatten()
