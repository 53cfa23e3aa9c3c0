"""Fits the default model: an RFF-PSR belief under a committee head."""

from functools import partial

from psm_ros.core import tree
from psm_ros.learning.committee import assemble
from psm_ros.learning.contexts import fit_memory
from psm_ros.learning.linear_path import LinearPath
from psm_ros.learning.member import Seat
from psm_ros.learning.moves import Scaled
from psm_ros.learning.random_features import Draws
from psm_ros.learning.result import Check, Result
from psm_ros.learning.rff_filter import Recipe, two_stage_regression
from psm_ros.learning.scan import Filtered, all_beliefs
from psm_ros.learning.settings import Progress, Settings
from psm_ros.learning.timeline import Timeline

RECIPE = Recipe(
    history=5, future=5, bandwidth=2.0, linear_features=True, fixed_norm=True, filter_ridge=0.3
)
FIXED = ("sizes", "ridge", "fixed_norm")
FILTER_RATE = 2.0
MOST_MEMBERS = 4
MEMBER_CHANNELS = 40  # members times channels, which bounds the time of a prediction
LONG = 12_000  # values; more of them leave less to average out, and need more effort on each member
ROUNDS = 160  # of the search for features, over all members


def fit(timeline: Timeline, settings: Settings, draws: Draws, progress: Progress) -> Result:
    folds = timeline.folds(min(max(MEMBER_CHANNELS // sum(timeline.widths), 1), MOST_MEMBERS))
    progress("Two-stage regression", 0.0)
    weights = two_stage_regression(folds[0], RECIPE, settings, draws)
    beliefs = all_beliefs(weights, timeline)
    memory = fit_memory(timeline, beliefs, settings.use_belief)
    progress("Two-stage regression", 0.3)
    path = LinearPath(folds)
    seats = [Seat(*pair, memory, draws) for pair in zip(folds, path.by_fold, strict=True)]
    if timeline.observations.numel() > LONG or not settings.refinement_steps:
        seats = seats[::2]

    if not settings.refinement_steps:
        members = [seat.closed_form(Filtered(weights, beliefs)) for seat in seats]
        progress("Two-stage regression", 1.0)
    else:
        progress("Two-stage regression", 1.0)
        members, count, filtered = [], len(seats), Filtered(weights, beliefs)
        steps, rounds = (
            -(-total // max(count, 2)) for total in (settings.refinement_steps, ROUNDS)
        )

        def report(stage: int, done: float) -> None:
            progress("Refining", (stage + done) / (2 * count))

        for index, seat in enumerate(seats):
            # The first member's decoder refines the filter, which all members then share.
            if settings.use_belief and not index:
                names = [name for name in tree.leaves(weights) if name not in FIXED]
                moving = Scaled(weights, names, FILTER_RATE)
                decoder, weights = seat.decoder(filtered, moving, steps, partial(report, 0))
                filtered = Filtered(weights, beliefs := all_beliefs(weights, timeline))
            else:
                [decoder] = seat.decoder(filtered, None, steps, partial(report, 2 * index))
            members.append(
                seat.refined(filtered, decoder, rounds, steps, partial(report, 2 * index + 1))
            )
        progress("Refining", 1.0)
    head, alone = assemble(members, memory, beliefs, path.final)
    checks = [Check(m.fold, h, beliefs) for m, h in zip(members, alone, strict=True)]
    return Result(weights, head, checks)
