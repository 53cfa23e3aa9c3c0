"""Learns what a camera's frames are usually like."""

import itertools

import numpy as np
import torch
from torch import Tensor

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles, Thumbnail
from psm_ros.models.cameras.encoder.background import MARGIN, Background, grey_patterns
from psm_ros.models.cameras.encoder.familiarity import Familiarity, coarse_patterns, white_share
from psm_ros.models.cameras.encoder.training import learning
from psm_ros.models.cameras.encoder.training.augment import Augmenter
from psm_ros.models.cameras.encoder.training.footage import Footage
from psm_ros.numerics.regression import principal_axes
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import subsample, to_numpy

AXES = 64
SAMPLES = 1200
CHECKS = 400
COVERED = 0.12  # of those, by something in front
LIKENESS = 0.7  # of that of the least familiar validation frames
MATCH = 0.9  # likewise
DARKNESS = 0.15  # of the usual light
BRIGHTNESS = 3.0
MORE_WHITE = 0.25  # of the pixels, than in any frame of training
FIXED = 0.4  # the correlation that nearly all frames have with a background that is of use
LEAST_SHIFT = 0.005  # of the frame
SETTLING = 0.01  # of the pixels
LONG_REPEAT = 5  # frames; a driver that sends each frame several times stays below it


def fit_familiarity(
    footage: Footage, pictures: list[Thumbnail], augmenter: Augmenter, rng: Rng
) -> Familiarity:
    """`pictures` are all the camera's frames, in order."""

    usual = coarse_patterns(_varied(footage.rows(False), SAMPLES, augmenter, rng, 0.75, 0))
    axes = to_numpy(principal_axes(torch.from_numpy(usual).double(), AXES))
    checks = coarse_patterns(_varied(footage.rows(True), CHECKS, augmenter, rng, 0.75, COVERED))
    frames = to_numpy(subsample(footage.frames, 300).float())
    light = np.quantile(frames.mean((1, 2, 3)), [0.01, 0.5, 0.99])
    is_depth = pictures[0].is_depth
    limits = (
        np.quantile(np.square(checks).sum(1), 0.1) / 2,
        0,
        min(light[0] / 2, DARKNESS * light[1]) * (not is_depth),
        max(2 * light[2], BRIGHTNESS * light[1]) + 1e9 * is_depth,
        np.quantile(white_share(frames), 0.99) + MORE_WHITE + is_depth,
        *_repeats(pictures),
    )
    found = Familiarity(axes.astype(np.float32), *np.array(limits)[:, None] + 1e-9)
    least: Floats = LIKENESS * np.quantile(found.likeness(checks), [0.02])
    return found._replace(least_likeness=least)


def fit_background(footage: Footage, augmenter: Augmenter, rng: Rng) -> Background:
    mean = grey_patterns(_varied(footage.rows(False), CHECKS, augmenter, rng, 0, 0)).mean(0)
    template = mean[MARGIN:-MARGIN, MARGIN:-MARGIN]
    idle = Background(template / (np.linalg.norm(template) + 1e-6), -np.ones(1), np.ones(1))
    moved, still = (
        idle.find(_varied(footage.rows(True), CHECKS, augmenter, rng, share, COVERED))
        for share in (0.75, 0)
    )
    match = np.quantile(moved[0], [0.02])
    if match < FIXED:
        return idle._replace(template=template[:0])
    least_shift = np.maximum(1.5 * np.quantile(abs(still[1]).max(1), [0.99]), LEAST_SHIFT)
    return Background(idle.template, MATCH * match, least_shift)


def _varied(
    rows: Tensor, count: int, augmenter: Augmenter, rng: Rng, moved: float, covered: float
) -> Singles:
    chosen = rng.choice(rows, count)
    return to_numpy(learning.in_batches(lambda x: augmenter.images(x, moved, covered), chosen))


def _repeats(pictures: list[Thumbnail]) -> tuple[int, float]:
    """How often a changing picture is repeated, and the most that one changes before a rest."""
    changes = [now.changed_share(before) for before, now in itertools.pairwise(pictures)]
    moments = np.flatnonzero(changes)
    repeats = np.diff(moments) - 1
    if not len(repeats):
        return 0, 1.0
    usual = min(int(np.quantile(repeats, 0.75)), LONG_REPEAT)
    last_changes = np.take(changes, moments[:-1][repeats > usual])
    # A noisy camera changes most pixels in each frame, so a stop after that is no rest.
    last_changes = last_changes[last_changes < 0.3]
    return usual, max(SETTLING, 1.2 * last_changes.max(initial=0))
