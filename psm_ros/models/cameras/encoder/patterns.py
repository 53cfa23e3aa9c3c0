"""Coarse patterns of frames, by which they are compared whatever the light."""

from functools import cache

import numpy as np

from psm_ros.core.thumbnail import Singles
from psm_ros.models.cameras.encoder.layers import places

FAINTEST = 0.03  # contrast, in log light, that counts in full
NEIGHBOURHOOD = 1.5  # cells


def patterns(images: Singles, cells: tuple[int, int]) -> Singles:
    """The detail of images of log light on a grid, with faint and strong contrast made alike."""
    small = _resampled(images, cells, 0.5)
    detail = small - _resampled(small, cells, NEIGHBOURHOOD)
    contrast = _resampled(
        np.mean(detail * detail, 1, np.float32, keepdims=True), cells, NEIGHBOURHOOD
    )
    return detail / np.sqrt(contrast + FAINTEST**2)


def _resampled(images: Singles, cells: tuple[int, int], blur: float) -> Singles:
    down, across = (_averaging(*pair, blur) for pair in zip(cells, images.shape[2:], strict=True))
    return down @ images @ across.T


@cache
def _averaging(cells: int, pixels: int, blur: float) -> Singles:
    """Each cell is a Gaussian mean of the pixels, with a standard deviation of `blur` cells."""
    like = np.zeros(0, np.float32)
    distances = (places(cells, like)[:, None] - places(pixels, like)) * cells / (2 * blur)
    weights = np.exp(-np.square(distances).clip(max=60) / 2)
    return weights / weights.sum(1, keepdims=True)
