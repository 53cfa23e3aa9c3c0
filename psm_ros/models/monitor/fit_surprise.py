"""Learns what a filter's one-step errors are normally like, which calibrates its surprise."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core.episode import Floats
from psm_ros.models.monitor.errors import (
    ADJUSTED,
    AVERAGES,
    ErrorScale,
    rates_for,
    step_statistics,
    update_averages,
)
from psm_ros.models.monitor.intervals import NINETY_PERCENT
from psm_ros.models.monitor.surprise import LARGEST, SurpriseScale, unusualness

RUN = 150  # steps
INTENSE = 0.95  # the quantile of motion that has a vigour of 1
LEAST_SPREAD = 0.14  # that of the ODD sign under white errors
# Validation data holds few independent stretches. So past a score of 1 an exponential tail stands
# in for it, in which each further point takes at least this share of the level at 1.
LEAST_DECADE = 0.55
MARGIN = 1.2  # the signs are centred on the very data that sets the levels, so new data lies higher


def typical(errors: Tensor) -> Tensor:
    """For each column, the standard deviation whose Gaussian 90% interval holds 90% of them."""
    return (errors.abs().nanquantile(0.9, 0) / NINETY_PERCENT).nan_to_num(1.0).clamp(min=1e-9)


def fit_error_scale(
    errors: Tensor, moving: Tensor, all_motion: Tensor
) -> tuple[ErrorScale, Tensor]:
    """The watch, and its signs before each of these errors of neighbouring steps."""
    rates = torch.tensor(rates_for(errors.shape[1]), device=errors.device)
    motion_gain = 1 / all_motion.std(0).clamp(min=1e-6) * (all_motion.std(0) > 0)
    motion_gain /= (all_motion * motion_gain).norm(dim=1).quantile(INTENSE).clamp(min=1)
    error_scale = ErrorScale(1 / typical(errors), motion_gain, torch.zeros_like(rates), rates)
    found = step_statistics(error_scale, errors, moving, torch.zeros_like(errors))
    error_scale = error_scale._replace(usual=found.nanmean(0).nan_to_num(0.0))

    # Runs go side by side, each starting afresh.
    runs = torch.nn.functional.pad(
        found - error_scale.usual, (0, 0, 0, -len(found) % RUN)
    ).unflatten(0, (-1, RUN))
    averages = [torch.zeros_like(runs[:, 0])]
    for step in runs.unbind(1)[:-1]:
        averages.append(
            update_averages(error_scale, averages[-1], step, ~step[:, : errors.shape[1]].isnan())
        )
    return error_scale, torch.stack(averages, 1).flatten(0, 1)[: len(errors)]


def fit_surprise_scale(
    averages: Floats, readings: Floats, unbounded: NDArray[np.bool_]
) -> SurpriseScale:
    """An unbounded channel is never restless, since a wheel that stops repeats its angle."""
    adjusted = averages.reshape(len(averages), AVERAGES, -1)[:, ADJUSTED]
    gain = 1 / np.maximum(adjusted.std(0), LEAST_SPREAD)
    found, scores = MARGIN * unusualness(adjusted * gain), np.linspace(0, 1, 21)
    levels = np.quantile(found, 1 - 10**-scores)
    excess = found[found >= levels[-1]].mean() - levels[-1]
    decade = max(excess * np.log(10), LEAST_DECADE * max(levels[-1], 1.5))
    changes = np.diff(readings, axis=0)
    noisy = ((changes == 0).mean(0) < 0.01) & ((changes[1:] * changes[:-1] < 0).mean(0) > 0.2)
    return SurpriseScale(
        gain,
        (noisy & ~unbounded).astype(np.float64),
        np.append(levels + 1e-9 * scores, levels[-1] + decade * (LARGEST - 1)),
        np.append(scores, LARGEST),
    )
