"""The error of predicted frames, in pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.models.cameras.step import Projection


def frame_errors(
    projection: Projection, pictures: NDArray[Any], codes: dict[str, Floats]
) -> dict[str, Floats]:
    """By predictor, (origins, horizon) squared errors over the variance; NaN without a frame.

    `pictures` run from the step before the first origin to the end of the last one's horizon. A
    frame's code and its detail are at right angles, so their errors add. The linear model's detail
    fades as the model's does, and a held frame keeps all of it.
    """
    origins, horizon, _ = codes["model"].shape
    seen = np.array([picture is not None for picture in pictures])
    actual = np.full((len(pictures), len(projection.axes)), np.nan)
    detail = np.full((len(pictures), len(projection.mean)), np.nan, np.float32)
    if seen.any():
        actual[seen], detail[seen] = projection.split(pictures[seen].tolist())
    sizes = np.einsum("ij,ij->i", detail, detail).astype(float)
    ahead = np.arange(origins)[:, None] + np.arange(1, horizon + 1)
    shared = np.stack(
        [np.einsum("ij,ij->i", detail[:origins], detail[k:][:origins]) for k in ahead[0]], 1
    )
    errors = {}
    for name, predicted in codes.items():
        left = 1.0 if name == "hold" else projection.persistence
        lost = left**2 * sizes[:origins, None] - 2 * left * shared + sizes[ahead]
        missed = np.square(predicted - actual[ahead]).sum(2)
        errors[name] = (missed + lost.clip(0)) / projection.variance
    return errors
