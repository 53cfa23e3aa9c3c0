"""Finds things by how they look, with a spatial softmax (Levine et al. 2016).

Three convolutions make a heat map for each keypoint, and a perceptron reads the outputs off their
moments. It is less precise than a mask, but needs neither a plain colour nor a fixed camera.
"""

from typing import NamedTuple

from psm_ros.models.cameras.encoder.layers import (
    CUES,
    Perceptron,
    convolved,
    log_std,
    moments,
    per_pixel,
    rectified,
)
from psm_ros.numerics.ops import Array, library_of

CONVOLUTIONS = ((4, 2), (3, 2), (3, 1))  # the size and the stride of each
HOTTEST = 40.0


class KeypointReader(NamedTuple):
    first: Array
    second: Array
    third: Array
    maps: Array  # for each keypoint in each cell: a heat, and where in the cell it is
    head: Perceptron

    def points(self, images: Array) -> Array:
        xp = library_of(images)
        for weights, (size, stride) in zip(self, CONVOLUTIONS, strict=False):
            images = rectified(convolved(images, weights, size, stride))
        count, _, height, width = images.shape
        maps = per_pixel(images, self.maps).reshape(count, 3, -1, height, width)
        heat = xp.exp(maps[:, 0].clip(-HOTTEST, HOTTEST))
        shares = heat / heat.sum((2, 3))[..., None, None]
        right, down = (maps[:, 1:] * shares[:, None]).sum((3, 4)).swapaxes(0, 1)
        within = xp.stack([right / width, down / height, *[0 * down] * (CUES - 2)], -1)
        return moments(heat) + within

    def read(self, points: Array) -> tuple[Array, Array]:
        """The standardised outputs, and the logarithms of their standard deviations."""
        found = self.head(points.reshape(len(points), -1) - 0.2)
        count = found.shape[-1] // 2
        return found[:, :count], log_std(found[:, count:])
