"""Trains the masks on what moves, and then a regression from their moments to the teachers."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from psm_ros.models.cameras.encoder.layers import (
    KernelMap,
    Perceptron,
    affine,
    log_light,
    log_std,
    moments,
)
from psm_ros.models.cameras.encoder.masks import MaskReader, Segmenter, regressed
from psm_ros.models.cameras.encoder.training import learning
from psm_ros.models.cameras.encoder.training.augment import Augmenter
from psm_ros.models.cameras.encoder.training.footage import Footage
from psm_ros.models.cameras.encoder.training.motion import moving_masks
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import subsample

LABELLED = 400  # frames
WIDTH = 16  # of the segmenter
STEPS = 400
SAMPLES = 5000  # of each sort, for the regression
CENTRES = 400
KERNEL_WIDTH = 1.8  # median distances
# Of the moments. A mask's shape and sum say how much of it is hidden, but change with the light.
WEIGHTS = (1.0, 1.0, 4.0, 4.0, 4.0, 4.0)
RELATIVE_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 1.0, 0.0)
RIDGES = (1e-9, 1e-7, 1e-5)
VANISHED = 0.1  # of its usual sum
REACH = 2.0  # times as far from the centres as training goes
USELESS = -1.0  # a log error; beyond it, one is as bad as another
LEAST_GAIN = 0.1  # in the log error, for one more mask
SHIFT_COST = 4.0  # times the error, which is accepted for not minding where the camera points


class Samples(NamedTuple):
    points: Tensor  # the moments of the masks
    truth: Tensor

    def of(self, masks: list[int]) -> "Samples":
        return self._replace(points=self.points[:, masks])


class Regression(NamedTuple):
    view: Tensor
    mean: KernelMap

    def errors(self, samples: Samples) -> Tensor:
        return self.mean(regressed(samples.points, self.view)) - samples.truth

    def log_errors(self, samples: Samples, least: float = 0.002) -> Tensor:
        """The mean for each teacher, in which hidden things count for little."""
        return (self.errors(samples).square() + least**2).log().nanmean(0).nan_to_num() / 2


def fit_segmenter(footage: Footage, augmenter: Augmenter, effort: float, rng: Rng) -> Segmenter:
    frames = footage.frames[subsample(footage.rows(False), LABELLED)].float()
    masks = moving_masks(frames)
    colours = frames.shape[1]
    both = torch.cat([frames, masks], 1)
    areas = masks.mean((0, 2, 3)) + 1e-3

    # Hues differ much less than brightness does, so the layers are trained on whitened colours.
    pixels = log_light(subsample(frames, 50)).transpose(0, 1).flatten(1)
    sizes, axes = torch.linalg.eigh(pixels.cov().view(colours, colours))
    whitening = 0.3 * axes / (sizes + 1e-3).sqrt()
    whitening = torch.cat([whitening, -pixels.mean(1)[None] @ whitening])
    bias = torch.eye(WIDTH + 1).to(frames)[:, -1:]
    free = Segmenter(
        learning.new_layer(colours, WIDTH, rng), learning.new_layer(WIDTH, len(areas), rng, 0.3)
    )

    def segmenter() -> Segmenter:
        inner = whitening @ free.inner[:-1] + bias[-colours - 1 :] * free.inner[-1]
        return Segmenter(inner, 4 * (free.outer - bias))

    def loss() -> Tensor:
        batch = augmenter.moved(rng.choice(both, learning.BATCH // 2), 0.5)
        covered = augmenter.covered(batch[:, :colours], 0.4)
        is_seen = (covered - batch[:, :colours]).abs().sum(1, True) < 0.05
        odds = segmenter().log_odds(log_light(augmenter.relit(covered)))
        truth = batch[:, colours:] * is_seen
        losses = functional.binary_cross_entropy_with_logits(odds, truth, reduction="none")
        return (losses.mean((0, 2, 3)) / areas).mean()

    list(learning.descend(free, loss, round(STEPS * effort**0.5), 0.02))
    return segmenter()


def fit_mask_reader(
    segmenter: Segmenter,
    teachers: Tensor,
    footage: Footage,
    augmenter: Augmenter,
    effort: float,
    rng: Rng,
) -> MaskReader:
    def samples(validation: bool, count: float, moved: float, covered: float = 0.0) -> Samples:
        rows = learning.draw(footage.rows(validation), teachers, round(count * effort), rng)
        points = learning.in_batches(
            lambda part: moments(segmenter.masks(augmenter.images(part, moved, covered))), rows
        )
        return Samples(points, teachers[rows])

    # The regression is on the masks as they lie to one another, if that costs little.
    train, check = samples(False, SAMPLES, 0), samples(True, SAMPLES / 4, 0)
    aspects = None, footage.pictures[0].aspect
    (error, masks), (free_error, free_masks) = (_choice(train, check, x) for x in aspects)
    is_free = bool(((free_error - error)[error < error.min() + 1].exp() < SHIFT_COST).all())
    masks = free_masks if is_free else masks
    segmenter = segmenter._replace(outer=segmenter.outer[:, masks])
    train, check = train.of(masks), check.of(masks)
    if is_free:
        train = _joined(train, samples(False, SAMPLES / 2, 1))
    centres = round(CENTRES * effort**0.5)
    tried = [_regression(train, aspects[is_free], centres, ridge) for ridge in RIDGES]
    best = min(tried, key=lambda one: _total(one.log_errors(check, 0.01)))

    hard = _joined(train, samples(False, SAMPLES, is_free / 2, 1))
    doubt = _fit_doubt(hard.points.flatten(1), best.errors(hard), effort, rng)
    nearest = best.mean.distances(regressed(_seen(train).points, best.view))[1].amin(1)
    return MaskReader(segmenter, *best, *doubt, REACH**2 * nearest.quantile(0.995)[None])


def _joined(*parts: Samples) -> Samples:
    return Samples(*map(torch.cat, zip(*parts, strict=True)))


def _seen(samples: Samples) -> Samples:
    """Without those in which a mask has all but vanished, if enough others remain."""
    areas = (10 * samples.points[..., -1]).expm1()
    is_seen = (areas >= VANISHED * areas.quantile(0.75, 0)).all(1)
    return Samples(*(x[is_seen] for x in samples)) if is_seen.float().mean() > 0.1 else samples


def _total(log_errors: Tensor) -> float:
    return float(log_errors.clamp(max=USELESS).sum())


def _choice(train: Samples, check: Samples, aspect: float | None) -> tuple[Tensor, list[int]]:
    """Adds the mask that helps most, while any does. It gives each teacher's log error too."""
    train = Samples(*(subsample(x, 1500) for x in train))
    masks: list[int] = []
    errors = None
    while others := [mask for mask in range(train.points.shape[1]) if mask not in masks]:
        tried = [[*masks[:1], other, *masks[1:]] for other in others]
        found = [_regression(train.of(x), aspect, 100, 1e-8).log_errors(check.of(x)) for x in tried]
        best = min(range(len(found)), key=lambda index: _total(found[index]))
        if (
            errors is not None
            and _total(errors) - _total(found[best]) < LEAST_GAIN * len(errors) ** 0.5
        ):
            break
        masks, errors = tried[best], found[best]
    assert errors is not None
    return errors, masks


def _regression(train: Samples, aspect: float | None, centres: int, ridge: float) -> Regression:
    """Given the frame's `aspect`, it reads only how the masks lie to one another."""
    points, truth = _seen(train)
    view = points.new_zeros(0)
    if aspect:
        across, down = functional.normalize(points[:, -1, :2] - points[:, 0, :2]).mean(0)
        view = torch.stack([torch.atan2(down / aspect, across), 0 * across + 1 / aspect])
    inputs = regressed(points, view)
    kept = torch.tensor(RELATIVE_WEIGHTS if aspect else WEIGHTS).repeat(points.shape[1]).diag()
    projection = learning.spanning(inputs, kept, KERNEL_WIDTH)
    mean = learning.kernel_regression(inputs, truth, projection, centres, ridge, 4)
    return Regression(view, mean)


def _fit_doubt(cues: Tensor, errors: Tensor, effort: float, rng: Rng) -> tuple[Tensor, Perceptron]:
    """Learns how large the regression's errors are, from the scaled moments."""
    errors = errors.float().clamp(-3, 3)
    low, middle, high = cues.quantile(cues.new_tensor([0.1, 0.5, 0.9]), 0)
    gain = 1 / (high - low + 0.05)
    scaling = torch.cat([gain.diag(), -(middle * gain)[None]])
    table = torch.cat([affine(cues, scaling), errors], 1)
    doubt = learning.new_perceptron(cues.shape[1], 24, errors.shape[1], rng)

    def loss() -> Tensor:
        inputs, found = rng.choice(table, 256).tensor_split([cues.shape[1]], 1)
        return learning.log_loss(0 * inputs[:, :1], log_std(doubt(inputs)), found)

    list(learning.descend(doubt, loss, round(STEPS * 1.5 * effort**0.5), 0.01))
    return scaling, doubt
