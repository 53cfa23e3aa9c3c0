"""Coarse patterns of frames, by which they are compared whatever the light."""

from functools import cache, partial

import numpy as np

from psm_ros.models.cameras.encoder.layers import places
from psm_ros.numerics.ops import Array, library_of, total

FAINTEST = 0.03  # contrast, in log light, that counts in full
NEIGHBOURHOOD = 1.5  # cells


def patterns(images: Array, cells: tuple[int, int]) -> Array:
    """The detail of images of log light on a grid, with faint and strong contrast made alike."""
    small = _resampled(images, cells, 0.5)
    detail = small - _resampled(small, cells, NEIGHBOURHOOD)
    contrast = _resampled((detail * detail).mean(1)[:, None], cells, NEIGHBOURHOOD)
    return detail / (contrast + FAINTEST**2) ** 0.5


def _resampled(images: Array, cells: tuple[int, int], blur: float) -> Array:
    pairs = zip(cells, images.shape[2:], strict=True)
    if isinstance(images, np.ndarray):
        down, across = [_kept_averaging(*pair, blur) for pair in pairs]
    else:
        down, across = [_averaging(*pair, blur, images) for pair in pairs]
    return down @ images @ across.T


def _averaging(cells: int, pixels: int, blur: float, like: Array) -> Array:
    """Each cell is a Gaussian mean of the pixels, with a standard deviation of `blur` cells."""
    distances = (places(cells, like)[:, None] - places(pixels, like)) * cells / (2 * blur)
    weights = library_of(like).exp(-(distances * distances).clip(0, 60) / 2)
    return weights / total(weights)


_kept_averaging = cache(partial(_averaging, like=np.zeros(0, np.float32)))
