"""What the encoder's networks are made of, for NumPy arrays and torch tensors alike.

Frames are (count, colours, height, width). The last row of a layer's matrix is its bias.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from psm_ros.core.thumbnail import Singles, Thumbnail
from psm_ros.numerics.ops import Array, counted, library_of, single, typed_like

DARK = 0.1  # of a frame's mean; darker pixels are mostly noise
DEPTH_GAIN = 6.0
CUES = 6  # see `moments`


class Perceptron(NamedTuple):
    inner: Array
    outer: Array
    last: Array  # reads the inputs and the outer layer

    def __call__(self, inputs: Array) -> Array:
        xp = library_of(inputs)
        hidden = inputs
        for weights in (self.inner, self.outer):
            hidden = affine(hidden, weights)
            hidden = hidden * (1 + xp.tanh(hidden))
        return affine(xp.concatenate([inputs, hidden], -1), self.last)


class KernelMap(NamedTuple):
    """A regression on z = inputs · projection, and on Gaussian bumps around some values of z."""

    projection: Array
    centres: Array
    weights: Array

    def distances(self, inputs: Array) -> tuple[Array, Array]:
        """z, and its squared distance from each centre."""
        z = typed_like(inputs, self.projection) @ self.projection
        squares = (z * z).sum(-1)[..., None] + (self.centres * self.centres).sum(-1)
        return z, squares - 2 * z @ self.centres.T

    def features(self, inputs: Array) -> Array:
        xp = library_of(inputs)
        z, squares = self.distances(inputs)
        return xp.concatenate([xp.exp(-squares), z], -1)

    def __call__(self, inputs: Array) -> Array:
        return affine(self.features(inputs), self.weights)


def log_light(frames: Array) -> Array:
    """A change of brightness or of white balance leaves it alone, and a shadow only adds to it.

    Depth has one channel. It keeps its scale, and is magnified, as things stand out little in it.
    """
    xp = library_of(frames)
    if frames.shape[1] == 1:
        return DEPTH_GAIN * xp.log(frames + DARK)
    return xp.log(frames / (frames.mean((2, 3))[..., None, None] + 1e-6) + DARK)


def framed(planes: Array, unit: Array) -> Array:
    """With depth in multiples of the usual one, which also stands in where it is unknown."""
    frames = planes / typed_like(unit, planes)
    return frames + (frames == 0) if planes.shape[-3] == 1 else frames


def frame_of(picture: Thumbnail, unit: float) -> Singles:
    return framed(picture.planes(), np.array(unit))


def sent(array: Array, like: Array) -> Array:
    """To the device of `like`, if only that is a tensor."""
    is_due = isinstance(array, np.ndarray) and not isinstance(like, np.ndarray)
    return like.new_tensor(array) if is_due else array


def fetched(array: Array, like: Array) -> Array:
    """The inverse."""
    is_due = isinstance(like, np.ndarray) and not isinstance(array, np.ndarray)
    return array.cpu().numpy() if is_due else array


def log_std(raw: Array) -> Array:
    """From a layer's output. It starts near a channel's own spread, and cannot pass that far."""
    return 4 * library_of(raw).tanh(raw + 1) - 3.5


def affine(x: Array, weights: Array) -> Array:
    return x @ weights[:-1] + weights[-1]


def per_pixel(images: Array, weights: Array) -> Array:
    """An affine map of the channels of each pixel."""
    count, channels, height, width = images.shape
    matrix = weights[:-1].T
    if not isinstance(images, np.ndarray):
        matrix = matrix.expand(count, -1, -1)  # or torch would copy the images
    found = matrix @ images.reshape(count, channels, -1)
    found += weights[-1][:, None]
    return found.reshape(count, -1, height, width)


def rectified(x: Array) -> Array:
    """It overwrites x."""
    return np.maximum(x, 0, out=x) if isinstance(x, np.ndarray) else x.relu_()


def convolved(images: Array, weights: Array, size: int, stride: int) -> Array:
    """With one pixel of zeros around the images."""
    if not isinstance(images, np.ndarray):
        kernels = weights[:-1].T.reshape(-1, images.shape[1], size, size)
        return library_of(images).conv2d(images, kernels, weights[-1], stride, 1)
    padded = np.zeros(np.add(images.shape, (0, 0, 2, 2)), images.dtype)
    padded[..., 1:-1, 1:-1] = images
    patches = sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]
    count, _, height, width, *_ = patches.shape
    return per_pixel(patches.transpose(0, 1, 4, 5, 2, 3).reshape(count, -1, height, width), weights)


def places(count: int, like: Array) -> Array:
    """The centres of a row of cells that runs from -1 to 1."""
    return (2 * single(counted(count, like)) - 1) / count - 1


def moments(maps: Array) -> Array:
    """Of each map of weights: its centre across and down, its spread, two numbers for the way that
    it is stretched, and the logarithm of its sum. They are (count, maps, CUES)."""
    xp = library_of(maps)
    x, y = (places(count, maps) for count in (maps.shape[3], maps.shape[2]))
    powers = (xp.stack([xp.ones_like(one), one, one * one], 1) for one in (x, y))
    sums = (maps @ next(powers)).swapaxes(2, 3) @ next(powers)
    total = sums[..., 0, 0] + 1e-2
    means = sums / total[..., None, None]
    across, down = means[..., 1, 0], means[..., 0, 1]
    wide, high = means[..., 2, 0] - across**2, means[..., 0, 2] - down**2
    slant = 2 * (means[..., 1, 1] - across * down)
    spread = xp.sqrt(abs(wide + high) + 1e-3)
    cues = across, down, spread, (wide - high) / spread, slant / spread, xp.log(total + 1) / 10
    return xp.stack(cues, -1)
