"""Fits the default model: an RFF-PSR belief under a committee head."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.learning.contexts import fit_memory
from psm_ros.learning.decoding import SIZE, StandardisedDecoder, decoded
from psm_ros.learning.linear_path import LinearPath
from psm_ros.learning.members import Member, assemble
from psm_ros.learning.moves import Scaled
from psm_ros.learning.one_step import one_step_samples, rolled, search_one_step
from psm_ros.learning.random_features import Draws
from psm_ros.learning.refinement import Effort, refine
from psm_ros.learning.result import Result
from psm_ros.learning.scan import all_beliefs
from psm_ros.learning.settings import Progress, Settings
from psm_ros.learning.timeline import Timeline
from psm_ros.learning.two_stage import Recipe, two_stage_regression
from psm_ros.learning.whitened import WhitenedLayer
from psm_ros.models.context import Memory
from psm_ros.models.linear import Linear

RECIPE = Recipe(
    history=5, future=5, bandwidth=2.0, linear_features=True, fixed_norm=True, filter_ridge=0.3
)
FIXED = ("sizes", "ridge", "fixed_norm")
FILTER_RATE = 1.0
EVERY = 4
MOST_MEMBERS = 4
MEMBER_CHANNELS = 40  # members times channels, which bounds the time of a prediction
ROUNDS, QUICK_ROUNDS = 24, 8
SAMPLES, QUICK_SAMPLES = 6000, 3000
ROLL=1.0
DEC=1.0


def fit_rff_psr(timeline: Timeline, settings: Settings, draws: Draws, progress: Progress) -> Result:
    folds = timeline.folds(min(max(MEMBER_CHANNELS // sum(timeline.widths), 1), MOST_MEMBERS))
    progress("Two-stage regression", 0.0)
    weights = two_stage_regression(folds[0], RECIPE, settings, draws)
    beliefs = all_beliefs(weights, timeline)
    memory = fit_memory(timeline, beliefs, settings.use_belief)
    progress("Two-stage regression", 0.3)
    path = LinearPath(folds)
    # Long recordings leave less to average out, and need the steps more.
    count = len(folds) if len(beliefs) < 5000 else -(-len(folds) // 2)
    seats = list(zip(folds[:count], path.by_fold, strict=False))

    if not settings.refinement_steps:
        members = [_closed_form(*seat, memory, beliefs, draws) for seat in seats[:-(-count//2)]]
        progress("Two-stage regression", 1.0)
    else:
        progress("Two-stage regression", 1.0)
        steps, members = settings.refinement_steps // max(count, 2), []
        names = [name for name in tree.leaves(weights) if name not in FIXED]
        for index, (fold, linear) in enumerate(seats):

            def report(stage: int, done: int = 2 * index) -> Callable[[float], None]:
                return lambda share: progress("Refining", (done + stage + share) / (2 * count))

            # The first member's decoder refines the filter, which all members then share.
            moving = settings.use_belief and not index
            belief = Scaled(weights, names, FILTER_RATE) if moving else beliefs
            head = StandardisedDecoder(memory, fold, beliefs, linear, SIZE, draws)
            decoder, *refined = refine(belief, head, lambda d,b,o: decoded(d,memory,linear,fold,b,o), fold, Effort(int(DEC*steps), EVERY), draws, report(0))
            if refined:
                [weights] = refined
                beliefs = all_beliefs(weights, timeline)
            samples = one_step_samples(memory, fold, beliefs, SAMPLES)
            choice, _ = search_one_step(samples, memory, fold, beliefs, linear, ROUNDS, draws)
            [one_step] = refine(beliefs, WhitenedLayer(samples, choice, draws), lambda l,b,o: rolled(l,memory,fold,b,o), fold, Effort(int(ROLL*steps), 0), draws, report(1))
            members.append(Member(fold, linear, one_step, decoder))
        progress("Refining", 1.0)
    head, alone = assemble(members, memory, beliefs, path.final)
    return Result(weights, head, beliefs, list(zip(folds, alone, strict=False)))


def _closed_form(fold: Timeline, linear: Linear, memory: Memory, beliefs: Tensor, draws: Draws) -> Member:
    """Its decoder has no width, and so corrects nothing."""
    samples = one_step_samples(memory, fold, beliefs, QUICK_SAMPLES)
    _, one_step = search_one_step(samples, memory, fold, beliefs, linear, QUICK_ROUNDS, draws)
    return Member(fold, linear, one_step, StandardisedDecoder(memory, fold, beliefs, linear, 1, draws).start)
