"""Finds things by their colour, and reads the outputs off their outlines.

Moments of whole masks are precise to a small part of a pixel, and change smoothly with the pose. So
this carries well to poses that training lacked, wherever things differ from all else in colour.
"""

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
    mean: KernelMap
    scaling: Array  # of the moments, for `doubt`
    doubt: Perceptron
    reach: Array  # the squared distance from its centres up to which `mean` can be trusted, (1,)

    def points(self, images: Array) -> Array:
        return moments(self.segmenter.masks(images))

    def read(self, points: Array) -> tuple[Array, Array]:
        """The standardised outputs, and the logarithms of their standard deviations."""
        cues = points.reshape(len(points), -1)
        is_novel = library_of(cues).amin(self.mean.distances(cues)[1], -1)[:, None] > self.reach
        return self.mean(cues), log_std(self.doubt(affine(cues, self.scaling)) + 100 * is_novel)
