"""Finds the background of training in a frame, and undoes a small move of the camera."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles
from psm_ros.models.cameras.encoder.patterns import patterns
from psm_ros.numerics.ops import Array, any_false, counted, indices, library_of, single, where

CELLS = 30, 40  # down and across
MARGIN = 4  # cells that it may move by


class Background(NamedTuple):
    """If a camera moves or sees a plain wall, the template is empty, and this does nothing."""

    template: Singles  # the mean pattern without its margin, of norm 1
    least_match: Floats  # (1,)
    least_shift: Floats  # that is undone, as a share of the frame, (1,)

    def find(self, images: Array) -> tuple[Array, Array]:
        """For each image of log light, the best correlation, and its shift down and across."""
        xp = library_of(images)
        size = math.prod(self.template.shape)
        if not size:
            return xp.ones_like(images[:, 0, 0, 0]), xp.zeros_like(images[:, 0, 0, :2])
        found = grey_patterns(images)
        products = _correlated(found, self.template)
        energy = (found**2).mean((1, 2)) * size + 1e-6
        inner = products[:, 1:-1, 1:-1].reshape(len(images), -1).argmax(1)
        side = 2 * MARGIN + 1
        row, column = inner // (side - 2) + 1, inner % (side - 2) + 1
        best = (indices(counted(len(images), found)) - 1) * side**2 + row * side + column
        flat = products.reshape(-1)
        shifts = [
            (place - MARGIN + _vertex(flat[best - stride], flat[best], flat[best + stride])) / cells
            for place, stride, cells in ((row, side, CELLS[0]), (column, 1, CELLS[1]))
        ]
        return flat[best] / energy**0.5, xp.stack(shifts, 1)

    def steadied(self, images: Array, shifts: Array) -> Array:
        """The images as the camera would have seen them from where it was in training."""
        is_steady = library_of(shifts).amax(abs(shifts), 1) <= self.least_shift
        if not any_false(is_steady):
            return images
        down, across = (_moving(images.shape[2 + k], single(shifts[:, k])) for k in range(2))
        return where(is_steady[:, None, None, None], images, down @ images @ across.swapaxes(2, 3))


def grey_patterns(images: Array) -> Array:
    return patterns(images.mean(1)[:, None], CELLS)[:, 0]


def _correlated(images: Array, template: Array) -> Array:
    if isinstance(images, np.ndarray):
        windows = sliding_window_view(images, template.shape, (1, 2))
        return np.einsum("nijyx,yx->nij", windows, template)
    return library_of(images).conv2d(images[:, None], single(template)[None, None])[:, 0]


def _vertex(before: Array, middle: Array, after: Array) -> Array:
    """Of a parabola through three values, from the middle one."""
    return ((after - before) / (2 * (2 * middle - before - after)).clip(1e-6)).clip(-1, 1)


def _moving(pixels: int, shares: Array) -> Array:
    """Linear interpolation of a row of pixels, further along it by each share."""
    each = counted(pixels, shares)
    sources = (each + shares[:, None] * pixels).clip(1, pixels)
    return (1 - abs(sources[:, None, :, None] - each)).clip(0)
