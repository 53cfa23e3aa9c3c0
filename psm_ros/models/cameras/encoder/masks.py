"""Finds things by their colour, and reads the outputs off their outlines.

Moments of whole masks are precise to a small part of a pixel, and change smoothly with the pose. So
this carries well to poses that training lacked, wherever things differ from all else in colour.
"""

import math
from typing import NamedTuple

from psm_ros.models.cameras.encoder.layers import (
    KernelMap,
    Perceptron,
    affine,
    log_std,
    moments,
    per_pixel,
    rectified,
)
from psm_ros.numerics.ops import Array, library_of

FAINT = 0.1  # a pixel that is less likely to belong to a mask adds nothing to it
TURN_WEIGHT = 0.04  # for a radian; it is small, so that outputs are nearly linear in that angle


class Segmenter(NamedTuple):
    """Two layers, from one pixel's colour to the log odds that it belongs to each mask."""

    inner: Array
    outer: Array

    def log_odds(self, images: Array) -> Array:
        return per_pixel(rectified(per_pixel(images, self.inner)), self.outer)

    def masks(self, images: Array) -> Array:
        return rectified(library_of(images).tanh(self.log_odds(images) / 2) / 2 + (0.5 - FAINT))


class MaskReader(NamedTuple):
    segmenter: Segmenter
    view: Array  # see `regressed`
    mean: KernelMap
    scaling: Array  # of the moments, for `doubt`
    doubt: Perceptron
    reach: Array  # the squared distance from its centres up to which `mean` can be trusted, (1,)

    def points(self, images: Array) -> Array:
        return moments(self.segmenter.masks(images))

    def read(self, points: Array) -> tuple[Array, Array]:
        """The standardised outputs, and the logarithms of their standard deviations."""
        inputs = regressed(points, self.view)
        is_novel = library_of(inputs).amin(self.mean.distances(inputs)[1], -1)[:, None] > self.reach
        doubt = self.doubt(affine(points.reshape(len(points), -1), self.scaling))
        return self.mean(inputs), log_std(doubt + 100 * is_novel)


def regressed(points: Array, view: Array) -> Array:
    """The moments of the masks, end to end. With an empty `view` they are as the camera has them.

    Otherwise they are taken from the first mask, along the line to the last, whose angle stands in
    for the first's place. That does not mind where the camera points, and in it a linkage that
    swings further than in training still looks familiar. `view` is the line's usual angle, and the
    frame's height over its width.
    """
    if not len(view):
        return points.reshape(len(points), -1)
    xp = library_of(points)
    usual, flatness = view
    across, down, spread, stretch, slant, total = points.swapaxes(0, 2).swapaxes(1, 2)
    across, down = across - across[:, :1], (down - down[:, :1]) * flatness
    angle = xp.arctan2(down[:, -1:], across[:, -1:] + 1e-6)
    wide, high = (spread + stretch) * spread / 2, (spread - stretch) * spread / 2 * flatness**2
    size = xp.sqrt(abs(wide + high) + 1e-6)
    along, aside = _turned(across, down, angle)
    shape = _turned((wide - high) / size, slant * spread * flatness / size, 2 * angle)
    turn = (angle - usual + math.pi) % math.tau - math.pi
    aside = xp.concatenate([TURN_WEIGHT * turn, aside[:, 1:]], 1)
    return xp.stack([along, aside, size, *shape, total], -1).reshape(len(points), -1)


def _turned(x: Array, y: Array, angle: Array) -> tuple[Array, Array]:
    cos, sin = library_of(angle).cos(angle), library_of(angle).sin(angle)
    return x * cos + y * sin, y * cos - x * sin
