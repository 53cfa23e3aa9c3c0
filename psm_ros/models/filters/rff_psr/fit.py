"""Fits the default model: an RFF-PSR belief under a committee head."""

from functools import partial

from psm_ros.core import tree
from psm_ros.models.filters.rff_psr.two_stage import Recipe, two_stage_regression
from psm_ros.models.heads.arx.fit import LinearPath
from psm_ros.models.heads.ensemble.fit import assemble
from psm_ros.models.heads.ensemble.fit_member import MemberFit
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
    beliefs = all_beliefs(weights, timeline)
    context_map = fit_context_map(timeline, beliefs, settings.use_belief)
    progress("Two-stage regression", 0.3)
    path = LinearPath(folds)
    member_fits = [
        MemberFit(*pair, context_map, rng) for pair in zip(folds, path.by_fold, strict=True)
    ]
    if timeline.observations.numel() > LONG or not settings.refinement_steps:
        member_fits = member_fits[::2]

    if not settings.refinement_steps:
        members = [member_fit.closed_form(Filtered(weights, beliefs)) for member_fit in member_fits]
        progress("Two-stage regression", 1.0)
    else:
        progress("Two-stage regression", 1.0)
        members, count, filtered = [], len(member_fits), Filtered(weights, beliefs)
        steps, rounds = (
            -(-total // max(count, 2)) for total in (settings.refinement_steps, ROUNDS)
        )

        def report(stage: int, done: float) -> None:
            progress("Refining", (stage + done) / (2 * count))

        for index, member_fit in enumerate(member_fits):
            # The first member's decoder refines the filter, which all members then share.
            if settings.use_belief and not index:
                names = [name for name in tree.leaves(weights) if name not in FIXED]
                moving = Scaled(weights, names, FILTER_RATE)
                decoder, weights = member_fit.decoder(filtered, moving, steps, partial(report, 0))
                filtered = Filtered(weights, beliefs := all_beliefs(weights, timeline))
            else:
                [decoder] = member_fit.decoder(filtered, None, steps, partial(report, 2 * index))
            members.append(
                member_fit.refined(filtered, decoder, rounds, steps, partial(report, 2 * index + 1))
            )
        progress("Refining", 1.0)
    head, alone = assemble(members, context_map, beliefs, path.final)
    checks = [Validation(m.fold, h, beliefs) for m, h in zip(members, alone, strict=True)]
    return KindFit(weights, head, checks)
