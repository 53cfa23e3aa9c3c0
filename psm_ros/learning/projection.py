"""Fits a camera's projection: the principal components of its training frames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from psm_ros.core.errors import InputError
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.projection import Projection

MOST_FRAMES = 2000
MOST_PAIRS = 500


def fit_projection(runs: list[NDArray[Any]], components: int, horizon: int) -> Projection:
    """`runs` hold a thumbnail or None for each step of each episode."""
    pictures = _thin(list(dict.fromkeys(p for run in runs for p in run if p)), MOST_FRAMES)
    if len(pictures) < 2:
        raise InputError("too little data: it has no frames beside those of the other sensors")
    first, values = pictures[0], np.array([picture.values() for picture in pictures])
    mean = np.nansum(values, 0) / np.isfinite(values).sum(0).clip(1).astype(np.float32)
    centred = np.nan_to_num(values - mean, copy=False)
    # There are fewer frames than pixels, so the eigenvectors are found among the frames.
    count = min(components, len(pictures))
    gram = (centred @ centred.T).astype(np.float64)
    sizes, vectors = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    kept = sizes > 1e-6 * sizes[-1] + 1e-12
    axes = np.zeros((components, len(mean)), np.float32)
    axes[: kept.sum()] = (vectors[:, kept] / np.sqrt(sizes[kept])).T[::-1] @ centred
    variance = np.array([np.trace(gram) / len(gram) + 1e-12])
    form = np.array([first.is_depth]), np.array([first.aspect])
    projection = Projection(mean, axes, np.ones(horizon), variance, *form)
    shares = [_persistence(projection, runs, lag) for lag in range(1, horizon + 1)]
    return projection._replace(persistence=np.array(shares))


def _persistence(projection: Projection, runs: list[NDArray[Any]], lag: int) -> float:
    """The least-squares share of a frame's detail that is there `lag` steps later."""
    pairs: list[tuple[Thumbnail, Thumbnail]] = [
        (a, b) for run in runs for a, b in zip(run, run[lag:], strict=False) if a and b
    ]
    if not pairs:
        return 0.0
    before, after = (
        projection.split(side)[1] for side in zip(*_thin(pairs, MOST_PAIRS), strict=True)
    )
    return float(np.clip(np.vdot(before, after) / (np.vdot(before, before) + 1e-12), 0, 1))


def _thin(items: list[Any], most: int) -> list[Any]:
    return items if len(items) <= most else [items[k * len(items) // most] for k in range(most)]
