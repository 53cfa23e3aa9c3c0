"""Regressions from an encoder's outputs to what is drawn: the frame, and the tracked points."""

import numpy as np
import torch
from torch import Tensor

from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.encoder.layers import KernelMap
from psm_ros.models.cameras.encoder.training.learning import kernel_regression, spanning
from psm_ros.numerics.regression import ridge
from psm_ros.training.timeline import subsample

CENTRES = 96  # the file holds a frame for each
LAG = 3  # of the frames that it is given
LEVELS = 0.3
FOLDS = 4
RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
MOST_MARKS = 6


def fit_picture(codes: Tensor, pictures: list[Thumbnail]) -> tuple[KernelMap, float]:
    """From frames in order. It also gives their variance, summed over the pixels."""
    frames = torch.tensor(np.array([picture.values() for picture in pictures]))
    frames = frames.where(~frames.isnan(), frames.nanmean(0).nan_to_num())
    variance = float(frames.var(0).sum()) + 1e-12
    if not pictures[0].is_depth:
        frames /= frames.mean(1, True) + 1e-6
    width = 2 / CENTRES ** (1 / max(codes.shape[1], 2))
    projection = spanning(codes, torch.eye(codes.shape[1]), width)
    picture = KernelMap(
        projection.float(), (subsample(codes.double(), CENTRES) @ projection).float(), None
    )
    features = picture.features(codes)

    # Mostly changes are regressed on changes, which leaves out whatever else drifts in the view.
    x, y = (t[LAG:] - t[:-LAG] + LEVELS * (t[:-LAG] - t.mean(0)) for t in (features, frames))
    is_check = torch.arange(len(x)) * FOLDS**2 // len(x) % FOLDS == 1
    tried = {size: ridge(x[~is_check], y[~is_check], size) for size in RIDGES}
    best = min(tried, key=lambda size: float((x[is_check] @ tried[size] - y[is_check]).norm()))
    weights = ridge(x, y, best)
    bias = frames.mean(0) - features.mean(0) @ weights
    return picture._replace(weights=torch.cat([weights, bias[None]])), variance


def fit_marks(codes: Tensor, places: Tensor) -> tuple[Tensor, KernelMap]:
    """The points that move most with the outputs. `places` are (frames, points, 2)."""
    projection = spanning(codes, torch.eye(codes.shape[1]), 1.0)
    marks = kernel_regression(codes, places.flatten(1), projection, 50, 1e-5, 3)
    errors = (marks(codes).view(places.shape) - places).norm(dim=2).quantile(0.5, 0)
    merits = places.std(0).norm(dim=1) - 2 * errors
    marked = merits.argsort(descending=True)[: int((merits > 0).sum().clamp(1, MOST_MARKS))]
    weights = marks.weights.unflatten(1, (-1, 2))[:, marked].flatten(1)
    return marked, marks._replace(weights=weights)
