"""Trains an encoder for one camera, from whatever the recording has."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Floats, Integers
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.encoder.layers import log_light
from psm_ros.models.cameras.encoder.masks import Segmenter
from psm_ros.models.cameras.encoder.step import Encoder, Readers
from psm_ros.models.cameras.encoder.training import keypoints, learning
from psm_ros.models.cameras.encoder.training.augment import Augmenter
from psm_ros.models.cameras.encoder.training.familiarity import fit_background, fit_familiarity
from psm_ros.models.cameras.encoder.training.footage import Footage
from psm_ros.models.cameras.encoder.training.masks import fit_mask_reader, fit_segmenter
from psm_ros.models.cameras.encoder.training.pictures import fit_marks, fit_picture
from psm_ros.models.cameras.encoder.training.teachers import (
    Teachers,
    adding_news,
    choices_of_teachers,
)
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import subsample, to_numpy

CHECKS = 800  # varied validation frames
DRAWN = 1500  # frames that the pictures are learned from
PRECISE = 0.03  # of a teacher's spread; keypoints are trained on those that masks show less well
SHOWN = 0.5  # a teacher that frames show less well than this is no output
EXTRA = 0.1  # likewise, beside targets, whose estimates a noisy output would disturb
# An output counts as missing if it is this much less sure than usual,
UNSURE = 4.0
# and if it is also this much worse than carrying on in a straight line.
COASTING = 4.0


class Lesson(NamedTuple):
    """What training needs throughout. `effort` is 1, or less for a quick fit."""

    footage: Footage
    augmenter: Augmenter
    effort: float
    rng: Rng


class Outputs(NamedTuple):
    readers: Readers
    chosen: Integers
    most_std: Floats


@torch.no_grad()
def fit_encoder(
    footage: Footage,
    pictures: list[Thumbnail],
    components: int,
    effort: float,
    rng: Rng,
    progress: Callable[[float], None],
) -> Encoder | None:
    """None if it can read nothing from the frames. `pictures` are all of them, in order."""
    lesson = Lesson(footage, Augmenter(footage.frames, rng), effort, rng)
    segmenter = fit_segmenter(*lesson)
    progress(0.15)
    for teachers in choices_of_teachers(footage, segmenter):
        if not teachers.table.shape[1]:
            continue
        readers, chosen, most_std = _fit_outputs(lesson, segmenter, teachers, progress)
        if len(chosen):
            break
    else:
        return None
    chosen, most_std = chosen[:components], most_std[:components]

    # Pictures are learned from the frames that show the most.
    rows = subsample(footage.rows(False), DRAWN)
    means, stds, points = _read(readers, log_light(footage.frames[rows].float()))
    unsure = (stds[:, chosen] > most_std).sum(1)
    sure = np.flatnonzero(unsure <= np.quantile(unsure, 0.5))
    codes = torch.tensor(means[sure][:, chosen])
    shown = [footage.pictures[row] for row in to_numpy(rows)[sure]]
    picture, variance = fit_picture(codes, shown)
    marked, marks = fit_marks(codes, torch.tensor(points[sure]))
    encoder = Encoder(
        readers=readers,
        chosen=chosen,
        most_std=np.pad(most_std, (0, components - len(chosen))),
        familiarity=fit_familiarity(footage, pictures, lesson.augmenter, rng),
        background=fit_background(footage, lesson.augmenter, rng),
        unit=np.array([footage.unit]),
        picture=picture,
        marked=to_numpy(marked),
        marks=marks,
        persistence=np.zeros(0),
        variance=np.array([variance]),
        is_depth=np.array([pictures[0].is_depth]),
        aspect=np.array([pictures[0].aspect]),
    )
    return tree.apply(to_numpy, encoder)


def _fit_outputs(
    lesson: Lesson,
    segmenter: Segmenter,
    given: Teachers,
    progress: Callable[[float], None],
) -> Outputs:
    footage, augmenter, _, rng = lesson
    teachers, targets, components = given
    checks = rng.choice(footage.rows(True), CHECKS)
    images = learning.in_batches(lambda rows: augmenter.images(rows, 0, 0.2), checks)
    truth = to_numpy(teachers[checks])
    bends = teachers.diff(2, 0).abs().nanquantile(0.68, 0).nan_to_num() / footage.stride**2
    tolerated = COASTING * to_numpy(bends)

    unused = tree.apply(lambda x: x[:0], keypoints.new_reader(1, 1, rng))
    masked = max(teachers.shape[1] - components, 1)  # the components are of the whole frame
    readers = Readers(fit_mask_reader(segmenter, teachers[:, :masked], *lesson), unused)
    subjects = np.arange(masked)  # the teacher of each of the readers' outputs
    errors, limits = _judged(readers, images, truth[:, subjects], tolerated[subjects])
    progress(0.4)

    # Keypoints try for what the masks do not show well.
    rest = np.append(np.flatnonzero(errors > PRECISE), np.arange(masked, teachers.shape[1]))
    if len(rest) and (found := keypoints.fit_reader(teachers[:, rest], *lesson, progress)):
        readers, subjects = readers._replace(keypoints=found), np.append(subjects, rest)
        errors, limits = _judged(readers, images, truth[:, subjects], tolerated[subjects])

    # The outputs are the targets that are shown, and then whatever adds to them, the surest first.
    order = errors.argsort()[: np.count_nonzero(errors < SHOWN)]
    order = order[np.sort(np.unique(subjects[order], return_index=True)[1])]
    order = order[np.minimum(subjects[order], targets).argsort(kind="stable")]
    first = int(np.count_nonzero(subjects[order] < targets))
    if first:
        order = order[(subjects[order] < targets) | (errors[order] < EXTRA)]
    chosen = order
    if len(order) > max(first, 1):
        parts = footage.frames.split(learning.BATCH)
        means = np.vstack([readers(to_numpy(log_light(part.float())))[0] for part in parts])
        table = teachers.new_tensor(means[:, order].clip(-5, 5))
        chosen = order[adding_news(table, footage, range(first), range(first, len(order)))]
    if (chosen < masked).all():
        return Outputs(readers._replace(keypoints=unused), chosen, limits[chosen])
    if (chosen >= masked).all():
        readers = readers._replace(masks=tree.apply(lambda x: x[:0], readers.masks))
        return Outputs(readers, chosen - masked, limits[chosen])
    return Outputs(readers, chosen, limits[chosen])


def _read(readers: Readers, images: Tensor) -> list[Floats]:
    found = [readers(to_numpy(part)) for part in images.split(learning.BATCH)]
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


def _judged(
    readers: Readers, images: Tensor, truth: Floats, tolerated: Floats
) -> tuple[Floats, Floats]:
    """For each output, its usual error when sure, over its spread, and how unsure it may be."""
    means, stds, _ = _read(readers, images)
    limits = np.maximum(UNSURE * np.quantile(stds, 0.3, 0), tolerated)
    errors = torch.tensor(np.where(stds <= limits, abs(means - truth), np.nan))
    values = torch.tensor(truth)
    spreads = (values - values.nanquantile(0.5, 0)).abs().nanquantile(0.68, 0)
    return (errors.nanquantile(0.68, 0) / spreads).nan_to_num(np.inf).numpy(), limits
