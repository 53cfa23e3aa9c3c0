"""Follows each mask through the footage, and fills in where it went while it was hidden."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import binary_propagation
from scipy.sparse.linalg import spsolve
from torch import Tensor, arange

from psm_ros.core.episode import Floats, Integers
from psm_ros.models.cameras.encoder.layers import log_light, moments
from psm_ros.models.cameras.encoder.masks import Segmenter
from psm_ros.models.cameras.encoder.training.footage import Footage, standardised
from psm_ros.models.cameras.encoder.training.learning import in_batches
from psm_ros.training.timeline import subsample, to_numpy

LEAST_AREA = 2.0  # pixels
LAGS = 6  # frames
LEAST_WINDOWS = 50


def tracks_of(footage: Footage, segmenter: Segmenter, causes: Floats) -> list[Floats]:
    """The standardised centre of the moving part of each mask that is often seen whole."""

    def masks(rows: Tensor) -> Tensor:
        return segmenter.masks(log_light(footage.frames[rows].float()))

    every = arange(len(footage.frames), device=footage.frames.device)
    fixed = masks(subsample(every, 100)).quantile(0.3, 0)
    points = in_batches(lambda rows: moments((masks(rows) - fixed).relu()), every)
    tracks = []
    for cues in to_numpy(points.double()).swapaxes(0, 1):
        is_whole = _is_whole(np.expm1(10 * cues[:, -1]))
        seen = standardised(np.where(is_whole[:, None], cues[:, :2], np.nan))
        columns = [_filled(column, causes, footage.runs) for column in seen.T]
        if columns and np.isfinite(columns).all():
            tracks.append(standardised(np.transpose(columns)))
    return tracks


def _is_whole(area: Floats) -> NDArray[np.bool_]:
    """False where a mask is much smaller than usual, and while it shrinks to that or grows back."""
    usual, large = np.quantile(area, [0.65, 0.9])
    is_cut = area <= max(usual - 4 * (large - usual), usual / 4, LEAST_AREA)
    return ~binary_propagation(is_cut, mask=is_cut | (area < usual - 1.5 * (large - usual)))


def _filled(values: Floats, causes: Floats, runs: Integers) -> Floats:
    """With the values in its gaps that a linear model of its motion finds most likely.

    They teach the encoder where a thing is when only part of it shows.
    """
    missing = np.isnan(values)
    windows = sliding_window_view(np.arange(len(values)), LAGS + 1)
    windows = windows[runs[windows[:, 0]] == runs[windows[:, -1]]]
    is_known = ~missing[windows].any(1)
    if not missing.any() or is_known.sum() < LEAST_WINDOWS:
        return values
    others = np.column_stack([*causes[windows].transpose(2, 0, 1), np.ones(len(windows))])
    inputs = np.hstack([values[windows[:, :-1]], others])
    weights = np.linalg.lstsq(inputs[is_known], values[windows[is_known, -1]], 1e-5)[0]

    # Each window's error is linear in the values, and their squares are summed.
    taps = np.tile(np.append(-weights[:LAGS], 1), len(windows))
    rows = np.arange(len(windows)).repeat(LAGS + 1)
    errors = sparse.csc_array((taps, (rows, windows.ravel())), (len(windows), len(values)))
    found = np.nan_to_num(values)
    gaps = errors[:, missing]
    normal = gaps.T @ gaps + 1e-9 * sparse.eye_array(gaps.shape[1])
    found[missing] = spsolve(normal.tocsc(), gaps.T @ (others @ weights[LAGS:] - errors @ found))
    return found.clip(np.nanmin(values) - 1, np.nanmax(values) + 1)
