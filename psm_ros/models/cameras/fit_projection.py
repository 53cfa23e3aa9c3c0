"""Fits the projection of a camera's frames.

A projection is principal components, after any directions that show a target. Principal components
of a sharp, moving shape are wavy functions of its pose, from which a velocity is hard to learn. A
regression from the pixels to the pose gives a direction that is linear in it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles, Thumbnail
from psm_ros.models.cameras.projection import Projection

MOST_FRAMES = 2000
RIDGES = 10.0 ** np.arange(-3, 3)  # in units of the frames' variance
BLUR = 2.0  # pixels; a smooth regression carries further, to poses that training lacks
SHOWN = 0.5  # a direction is kept if it leaves at most this share of its target's variance

type Mask = NDArray[np.bool_]


def fit_projection(
    pictures: list[Thumbnail], components: int, targets: Floats, validation: Mask
) -> Projection:
    """`targets` has a row for each picture, and `validation` marks those not to learn from."""
    rows = np.linspace(0, len(pictures) - 1, min(len(pictures), MOST_FRAMES)).astype(int)
    values = np.array([pictures[row].values() for row in rows])
    mean = np.divide(np.nansum(values, 0), np.isfinite(values).sum(0).clip(1), dtype=np.float32)
    centred = np.nan_to_num(values - mean, copy=False)
    variance = np.array([np.square(centred).sum(dtype=float) / len(centred) + 1e-12])
    first = pictures[0]
    shown = _target_axes(centred, targets[rows], validation[rows], variance[0], first.shape)
    shown = shown[: components // 2]
    rest = _principal_axes(centred - centred @ shown.T @ shown, components - len(shown))
    form = [np.array([first.is_depth]), np.array([first.aspect])]
    return Projection(mean, np.vstack([shown, rest]), np.zeros(0), variance, *form)


def _principal_axes(centred: Singles, count: int) -> Singles:
    """There are fewer frames than pixels, so the eigenvectors are found among the frames."""
    gram = (centred @ centred.T).astype(np.float64)
    sizes, vectors = eigh(gram, subset_by_index=(max(len(gram) - count, 0), len(gram) - 1))
    kept = sizes > 1e-6 * sizes[-1] + 1e-12
    axes = np.zeros((count, centred.shape[1]), np.float32)
    axes[: kept.sum()] = (vectors[:, kept] / np.sqrt(sizes[kept])).T[::-1] @ centred
    return axes


def _target_axes(
    centred: Singles, targets: Floats, validation: Mask, variance: float, shape: tuple[int, ...]
) -> Singles:
    """Orthonormal, and spanning the ridge regressions of the targets that one frame shows."""
    known = ~np.isnan(targets).any(1)
    learn = known & ~validation
    check = known & validation
    if not (targets.size and learn.any() and check.any()):
        return centred[:0]
    frames = _blurred(centred[learn], shape).astype(np.float64)
    y = targets - targets[learn].mean(0)
    sizes, vectors = eigh(frames @ frames.T)
    duals = (vectors @ (vectors.T @ y[learn] / (sizes[:, None] + r * variance)) for r in RIDGES)
    weights = np.array([frames.T @ dual for dual in duals])
    weights = _blurred(weights.swapaxes(1, 2), shape).swapaxes(1, 2)
    left = np.square(centred[check] @ weights - y[check]).mean(1) / (y[known].var(0) + 1e-30)
    shown = [t for t in left.min(0).argsort() if 0 < left[:, t].min() < SHOWN]
    return np.linalg.qr(weights[left.argmin(0)[shown], :, shown].T)[0].T.astype(np.float32)


def _blurred(frames: Singles | Floats, shape: tuple[int, ...]) -> Floats:
    """A symmetric linear map, so blurring the weights has the effect of blurring the frames."""
    images = frames.reshape(-1, *shape)
    return gaussian_filter(images, (0, BLUR, BLUR), mode="constant").reshape(frames.shape)
