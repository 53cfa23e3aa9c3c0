"""Finds the background of training in a frame, and undoes a small move of the camera."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles
from psm_ros.models.cameras.encoder.patterns import patterns

CELLS = 30, 40  # down and across
MARGIN = 4  # cells that it may move by


class Background(NamedTuple):
    """If a camera moves or sees a plain wall, the template is empty, and this does nothing."""

    template: Singles  # the mean pattern without its margin, of norm 1
    least_match: Floats  # (1,)
    least_shift: Floats  # that is undone, as a share of the frame, (1,)

    def find(self, images: Singles) -> tuple[Floats, Floats]:
        """For each image of log light, the best correlation, and its shift down and across."""
        if not self.template.size:
            return np.ones(len(images)), np.zeros((len(images), 2))
        found = grey_patterns(images)
        windows = sliding_window_view(found, self.template.shape, (1, 2))
        products = np.einsum("nijyx,yx->nij", windows, self.template)
        energy = np.square(found).mean((1, 2)) * self.template.size + 1e-6
        inner = products[:, 1:-1, 1:-1].reshape(len(images), -1).argmax(1)
        rows, columns = np.add(np.divmod(inner, 2 * MARGIN - 1), 1)
        each, near = np.arange(len(images)), np.array([[-1], [0], [1]])
        lines = products[each, rows + near, columns], products[each, rows, columns + near]
        shifts = np.stack([rows + _vertex(lines[0]), columns + _vertex(lines[1])], 1) - MARGIN
        return products[each, rows, columns] / np.sqrt(energy), shifts / CELLS

    def steadied(self, images: Singles, shifts: Floats) -> Singles:
        """The images as the camera would have seen them from where it was in training."""
        images = images.copy()
        for index in np.flatnonzero(abs(shifts).max(1) > self.least_shift):
            down, across = map(_moving, images.shape[2:], shifts[index])
            images[index] = down @ images[index] @ across.T
        return images


def grey_patterns(images: Singles) -> Singles:
    return patterns(images.mean(1, keepdims=True), CELLS)[:, 0]


def _vertex(values: Floats) -> Floats:
    """Of a parabola through three values, from the middle one."""
    before, middle, after = values
    return ((after - before) / np.maximum(2 * (2 * middle - before - after), 1e-6)).clip(-1, 1)


def _moving(pixels: int, share: float) -> Floats:
    """Linear interpolation of a row of pixels, further along it by this share."""
    sources = (np.arange(pixels) + share * pixels).clip(0, pixels - 1)
    return np.maximum(1 - abs(sources[:, None] - np.arange(pixels)), 0)
