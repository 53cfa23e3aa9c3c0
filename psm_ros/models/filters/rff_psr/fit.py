"""Fits the default model: an RFF-PSR filter under the ensemble head."""

import math
from functools import partial

from psm_ros.core import tree
from psm_ros.models.filters.rff_psr.two_stage import Recipe, two_stage_regression
from psm_ros.models.heads.arx.fit import LinearPath
from psm_ros.models.heads.ensemble.fit import assemble
from psm_ros.models.heads.ensemble.fit_member import Member, MemberFit
from psm_ros.models.regressor.fit_context import fit_context_map
from psm_ros.training.parameters import Scaled
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit, Validation
from psm_ros.training.scan import Filtered, all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline

RECIPE = Recipe(
    history=5, future=5, bandwidth=2.0, linear_features=True, fixed_norm=True, filter_ridge=0.3
)
FIXED = ("sizes", "ridge", "fixed_norm")
FILTER_RATE = 2.0
MOST_MEMBERS = 4
MEMBER_CHANNELS = 40  # members times channels, which bounds the time of a prediction
LONG = 12_000  # values; more of them leave less to average out, and need more effort on each member
ROUNDS = 160  # of the search for features, over all members


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    folds = timeline.folds(min(max(MEMBER_CHANNELS // sum(timeline.widths), 1), MOST_MEMBERS))
    progress("Two-stage regression", 0.0)
    weights = two_stage_regression(folds[0], RECIPE, settings, rng)
    filtered = Filtered(weights, all_beliefs(weights, timeline))

    context_map = fit_context_map(timeline, filtered.beliefs, settings.use_belief)
    progress("Two-stage regression", 0.3)
    path = LinearPath(folds)
    fits = [MemberFit(*pair, context_map, rng) for pair in zip(folds, path.by_fold, strict=True)]
    if timeline.observations.numel() > LONG or not settings.refinement_steps:
        fits = fits[::2]
    if settings.refinement_steps:
        progress("Two-stage regression", 1.0)
        filtered, members = _refine(fits, filtered, timeline, settings, progress)
    else:
        members = [member.closed_form(filtered) for member in fits]
        progress("Two-stage regression", 1.0)
    head, alone = assemble(members, context_map, filtered.beliefs, path.final)
    checks = [Validation(m.fold, h, filtered.beliefs) for m, h in zip(members, alone, strict=True)]
    return KindFit(filtered.weights, head, checks)


def _refine(
    fits: list[MemberFit], filtered: Filtered, data: Timeline, settings: Settings, report: Progress
) -> tuple[Filtered, list[Member]]:
    """The first member's decoder refines the filter, which all members then share."""
    steps = math.ceil(settings.refinement_steps / max(len(fits), 2))
    rounds = math.ceil(ROUNDS / max(len(fits), 2))

    def progress(stage: int, done: float) -> None:
        report("Refining", (stage + done) / (2 * len(fits)))

    members = []
    for index, member in enumerate(fits):
        if settings.use_belief and index == 0:
            names = [name for name in tree.leaves(filtered.weights) if name not in FIXED]
            moving = Scaled(filtered.weights, names, FILTER_RATE)
            decoder, weights = member.decoder(filtered, moving, steps, partial(progress, 0))
            filtered = Filtered(weights, all_beliefs(weights, data))
        else:
            [decoder] = member.decoder(filtered, None, steps, partial(progress, 2 * index))
        second_half = partial(progress, 2 * index + 1)
        members.append(member.refined(filtered, decoder, rounds, steps, second_half))
    report("Refining", 1.0)
    return filtered, members
