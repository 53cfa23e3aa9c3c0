"""Fits a camera's projection: principal components, after any directions that show a target.

Principal components of a sharp, moving shape are wavy functions of its pose, from which a velocity
is hard to learn. A regression from the pixels to the pose gives a direction that is linear in it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.step import Projection, Singles

MOST_FRAMES = 2000
MOST_PAIRS = 500
RIDGES = 10.0 ** np.arange(-3, 3)  # in units of the frames' variance
BLUR = 2.0  # pixels; a smooth regression carries further, to poses that training lacks
SHOWN = 0.5  # a direction is kept if it leaves at most this share of its target's variance


def fit_projection(
    runs: list[NDArray[Any]],
    components: int,
    horizon: int,
    targets: Floats,
    validation: NDArray[Any],
) -> Projection:
    """`runs` hold a thumbnail or None for each step of each episode.

    `targets` has a row for each of all those steps, and `validation` marks those not to learn from.
    """
    steps = {
        picture: step for step, picture in reversed([*enumerate(np.concatenate(runs))]) if picture
    }
    if len(steps) < 2:
        raise InputError("too little data: it has no frames beside those of the other sensors")
    pictures = _thin(list(steps), MOST_FRAMES)
    rows, values = [steps[p] for p in pictures], np.array([p.values() for p in pictures])
    mean = np.nansum(values, 0) / np.isfinite(values).sum(0).clip(1).astype(np.float32)
    centred = np.nan_to_num(values - mean, copy=False)
    variance = np.array([np.square(centred).sum(dtype=float) / len(centred) + 1e-12])
    telling = _telling_axes(
        centred, targets[rows], validation[rows], variance[0], pictures[0].pixels.shape
    )[: components // 2]
    rest = _principal_axes(centred - centred @ telling.T @ telling, components - len(telling))
    form = np.array([pictures[0].is_depth]), np.array([pictures[0].aspect])
    projection = Projection(mean, np.vstack([telling, rest]), np.ones(horizon), variance, *form)
    shares = [_persistence(projection, runs, lag) for lag in range(1, horizon + 1)]
    return projection._replace(persistence=np.array(shares))


def _principal_axes(centred: Singles, count: int) -> Singles:
    """There are fewer frames than pixels, so the eigenvectors are found among the frames."""
    gram = (centred @ centred.T).astype(np.float64)
    sizes, vectors = eigh(gram, subset_by_index=(max(len(gram) - count, 0), len(gram) - 1))
    kept = sizes > 1e-6 * sizes[-1] + 1e-12
    axes = np.zeros((count, centred.shape[1]), np.float32)
    axes[: kept.sum()] = (vectors[:, kept] / np.sqrt(sizes[kept])).T[::-1] @ centred
    return axes


def _telling_axes(
    centred: Singles,
    targets: Floats,
    validation: NDArray[Any],
    variance: float,
    shape: tuple[int, ...],
) -> Singles:
    """Orthonormal, and spanning the ridge regressions of the targets that one frame shows."""
    known = ~np.isnan(targets).any(1)
    learn, check = known & ~validation, known & validation
    if not (targets.size and learn.any() and check.any()):
        return centred[:0]
    frames, y = _blurred(centred[learn], shape).astype(np.float64), targets - targets[learn].mean(0)
    sizes, vectors = eigh(frames @ frames.T)
    weights = np.array(
        [
            frames.T @ (vectors @ (vectors.T @ y[learn] / (sizes[:, None] + r * variance)))
            for r in RIDGES
        ]
    )
    weights = _blurred(weights.swapaxes(1, 2), shape).swapaxes(1, 2)
    left = np.square(centred[check] @ weights - y[check]).mean(1) / (y[known].var(0) + 1e-30)
    shown = [t for t in left.min(0).argsort() if 0 < left[:, t].min() < SHOWN]
    return np.linalg.qr(weights[left.argmin(0)[shown], :, shown].T)[0].T.astype(np.float32)


def _blurred(frames: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A symmetric linear map, so blurring the weights has the effect of blurring the frames."""
    images = frames.reshape(-1, *shape)
    return gaussian_filter(images, (0, BLUR, BLUR), mode="constant").reshape(frames.shape)


def _persistence(projection: Projection, runs: list[NDArray[Any]], lag: int) -> float:
    """The least-squares share of a frame's detail that is there `lag` steps later."""
    pairs: list[tuple[Thumbnail, Thumbnail]] = [
        (a, b) for run in runs for a, b in zip(run, run[lag:], strict=False) if a and b
    ]
    if not pairs:
        return 0.0
    sides = zip(*_thin(pairs, MOST_PAIRS), strict=True)
    before, after = (projection.split(side)[1] for side in sides)
    return float(np.clip(np.vdot(before, after) / (np.vdot(before, before) + 1e-12), 0, 1))


def _thin(items: list[Any], most: int) -> list[Any]:
    return items if len(items) <= most else [items[k * len(items) // most] for k in range(most)]
