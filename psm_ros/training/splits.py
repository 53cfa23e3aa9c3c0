"""Sets parts of the data aside: to score a fit, to validate it, or to hold in memory.

Each takes blocks of steps that are spread evenly over all the data, since the end of a recording
alone is often a robot at rest. Blocks that would move much less or more than the whole are shifted.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from psm_ros.core.corpus import Corpus, Part
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.numerics.motion import motion, motion_gain
from psm_ros.numerics.wild import without_wild
from psm_ros.training.settings import WINDOW

SHARE = 0.15  # that is held out for scoring, and then again for validation
WHOLE_EPISODES = 7  # with this many of similar length, whole ones are held out
MOST_HELD_OUT_BLOCKS = 5
MOST_VALIDATION_BLOCKS = 6
SAMPLE_BLOCKS = 200
SAMPLE_STEPS = 200_000
SAMPLE_VALUES = 8_000_000
PICTURE_VALUES = 400  # that a thumbnail counts as
NO_MOTION = np.zeros((1, 1))  # under which no blocks are shifted
SHIFTS = 16  # that are tried
LIKE_MOTION = 1.5  # times more or less

type Blocks = list[tuple[int, int]]


def spread(total: int, length: int, stride: Fraction | int, start: Fraction | int) -> Blocks:
    """The starts and stops of blocks that recur every `stride` steps, cut to range(total)."""
    starts = (math.floor(start % stride + k * stride) for k in range(-1, total // stride + 1))
    return [(max(s, 0), min(s + length, total)) for s in starts if -length < s < total]


def divide(corpus: Corpus, blocks: Blocks, least: int, lead: int = 0) -> tuple[Corpus, Corpus]:
    """The blocks and the rest. Steps are counted over all the parts.

    A piece of a block is taken if it has `least` steps, and comes with the `lead` steps before it.
    """
    taken: list[Part] = []
    rest: list[Part] = []
    offset = 0
    for part in corpus.parts:
        done = 0
        for start, stop in blocks:
            first = max(start - offset, lead)
            last = min(stop - offset, part.steps)
            if last - first >= least:
                rest.append(part.within(done, first))
                taken.append(part.within(first - lead, last))
                done = last
        rest.append(part.within(done, part.steps))
        offset += part.steps
    return replace(corpus, parts=taken), replace(corpus, parts=rest).at_least(1)


def motion_of(tables: list[Floats]) -> Floats:
    """Of each channel at each step of these tables of readings, end to end."""
    tables = [without_wild(table) for table in tables]
    gain = motion_gain(tables)
    return np.concatenate([motion(table, gain) for table in tables])


def typical_shift(blocks_at: Callable[[int], Blocks], count: int, moving: Floats) -> int:
    """0 if those blocks move about as much as the whole does, else the shift that comes nearest."""

    usual = moving.mean(0)

    def shares(shift: int) -> tuple[Floats, Floats]:
        """Each channel's motion in the blocks and outside them, as shares of its usual motion."""
        taken = np.concatenate([moving[:0], *(moving[a:b] for a, b in blocks_at(shift))])
        inside = taken.sum(0) / max(len(taken), 1)
        outside = (moving.sum(0) - taken.sum(0)) / max(len(moving) - len(taken), 1)
        return (inside + 1e-9) / (usual + 1e-9), (outside + 1e-9) / (usual + 1e-9)

    def cost(shift: int) -> float:
        """A rare motion is better missed by the blocks than lost to the fit."""
        inside, outside = shares(shift)
        return usual @ (abs(np.log(inside.clip(0.1))) - 4 * np.log(outside.clip(0.01, 1)))

    is_like = usual @ abs(np.log(shares(0)[0])) < math.log(LIKE_MOTION)
    return 0 if is_like else min(range(count), key=cost)


def validation_blocks(moving: Floats, horizon: int, folds: int) -> list[Blocks]:
    """For each fold. The first fold's do not depend on how many there are."""
    total = len(moving)
    moving = moving.sum(1, keepdims=True)
    count = min(max(int(SHARE * total // (3 * horizon)), 1), MOST_VALIDATION_BLOCKS)
    length = max(2 * horizon, round(SHARE * total / count))
    stride = max(total // count, 1)
    room = stride - length

    def blocks_at(shift: int, offset: int = 0) -> Blocks:
        start = room * ((SHIFTS // 2 + shift) % SHIFTS) // SHIFTS
        return spread(total, length, stride, start + offset)

    shift = typical_shift(blocks_at, SHIFTS, moving) if total else 0
    return [blocks_at(shift, fold * stride // folds) for fold in range(folds)]


def hold_out(
    corpus: Corpus,
    horizon: int,
    period_s: float,
    most_steps: float = math.inf,
    most_blocks: int = MOST_HELD_OUT_BLOCKS,
) -> tuple[Corpus, list[Episode]]:
    """The training data, and episodes that the fit never sees."""
    corpus = _usable(corpus, horizon, period_s)
    parts = corpus.parts
    steps = min(SHARE * corpus.steps, most_steps)
    # Of more data than this, any even spread is typical.
    moving = NO_MOTION
    if corpus.steps <= SAMPLE_STEPS:
        moving = motion_of([episode.observations for episode in corpus.load()])
    if steps >= most_steps or max(part.steps for part in parts) * WHOLE_EPISODES > corpus.steps:
        return _hold_out_blocks(corpus, horizon, steps, most_blocks, moving)
    spans = list(pairwise(accumulate((part.steps for part in parts), initial=0)))

    def chosen(shift: int) -> range:
        return range(WHOLE_EPISODES - 1 - shift, len(parts), WHOLE_EPISODES)

    taken = chosen(typical_shift(lambda k: [spans[i] for i in chosen(k)], WHOLE_EPISODES, moving))
    training = [part for index, part in enumerate(parts) if index not in taken]
    return Corpus(training), Corpus([parts[index] for index in taken]).load()


def hold_out_each(corpus: Corpus, horizon: int, period_s: float) -> tuple[Corpus, list[Episode]]:
    """Each episode gives up blocks of its own, which then stay the same as episodes are added.

    So an earlier model has not seen what a later one holds out, and the two can be compared.
    """
    training: list[Part] = []
    held_out: list[Episode] = []
    for part in _usable(corpus, horizon, period_s).parts:
        rest, taken = _hold_out_blocks(Corpus([part]), horizon, SHARE * part.steps)
        training += rest.parts
        held_out += taken
    return Corpus(training), held_out


def _hold_out_blocks(
    corpus: Corpus,
    horizon: int,
    steps: float,
    most_blocks: int = MOST_HELD_OUT_BLOCKS,
    moving: Floats = NO_MOTION,
) -> tuple[Corpus, list[Episode]]:
    """Each block comes with the window before it, which warms the filter up and is not scored."""
    count = min(max(int(steps // (4 * horizon)), 1), most_blocks)
    length = max(round(steps / count), horizon)
    stride = Fraction(corpus.steps, count)

    def blocks_at(shift: int) -> Blocks:
        earlier = max(math.floor(stride) - length - WINDOW, 0) * shift // (SHIFTS - 1)
        return spread(corpus.steps, length, stride, -length - earlier)

    blocks = blocks_at(typical_shift(blocks_at, SHIFTS, moving))
    taken, rest = divide(corpus, blocks, horizon, lead=WINDOW)
    return rest, taken.load()


def _usable(corpus: Corpus, horizon: int, period_s: float) -> Corpus:
    usable = corpus.at_least(WINDOW + horizon)
    frames = corpus.steps
    least = 4 * WINDOW + 16 * horizon
    if usable.steps < least:
        gaps = f", only {usable.steps} of them in runs without a gap"
        gaps = gaps if usable.steps < frames else ""
        raise InputError(
            f"too little data: {frames} frames ({frames * period_s:.1f} s){gaps}. A fit needs "
            f"at least {least} ({least * period_s:.1f} s), and does better with minutes"
        )
    return usable


def read_sample(
    corpus: Corpus, horizon: int, most: int | None, window: int = WINDOW
) -> tuple[list[Episode], Corpus]:
    """Load all the data, or about `most` steps of it. The remainder stays where it is."""
    least = window + horizon
    usable = corpus.at_least(least)
    if usable.steps - window * len(usable.parts) < 8 * horizon:
        raise too_little(corpus, horizon)
    [first] = usable.stretches([0], 1).load()
    width = first.observations.size + first.actions.size + PICTURE_VALUES * len(first.pictures)
    most = most or min(SAMPLE_STEPS, SAMPLE_VALUES // width)
    if usable.steps <= most:
        return usable.load(), Corpus([])
    length = max(most // SAMPLE_BLOCKS, 10 * least)
    stride = Fraction(usable.steps * length, most)
    blocks = spread(usable.steps, length, stride, (stride - length) / 2)
    sample, remainder = divide(usable, blocks, least)
    return sample.load(), remainder.at_least(least)


def too_little(corpus: Corpus, horizon: int) -> InputError:
    longest = max((part.steps for part in corpus.parts), default=0)
    return InputError(
        f"too little data: {corpus.steps} steps, of which at most {longest} in a row. "
        f"A horizon of {horizon} needs about {WINDOW + max(8 * horizon, 40)} in a row, or more in "
        f"recordings of at least {WINDOW + horizon} steps each"
    )
