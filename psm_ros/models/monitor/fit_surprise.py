"""Learns what a filter's one-step errors are normally like, which calibrates its surprise."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core.episode import Floats
from psm_ros.models.monitor.errors import ODD, ErrorScale, evidence, observe, rates_for
from psm_ros.models.monitor.intervals import NINETY_PERCENT
from psm_ros.models.monitor.surprise import LARGEST, SurpriseScale, unusualness

RUN = 150  # steps
VIGOROUS = 0.95  # the quantile of motion that has a vigour of 1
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
    vigour_gain = 1 / all_motion.std(0).clamp(min=1e-6) * (all_motion.std(0) > 0)
    vigour_gain /= (all_motion * vigour_gain).norm(dim=1).quantile(VIGOROUS).clamp(min=1)
    watch = ErrorScale(1 / typical(errors), vigour_gain, torch.zeros_like(rates), rates)
    found = evidence(watch, errors, moving, torch.zeros_like(errors))
    watch = watch._replace(usual=found.nanmean(0).nan_to_num(0.0))

    # Runs go side by side, each starting afresh.
    runs = torch.nn.functional.pad(found - watch.usual, (0, 0, 0, -len(found) % RUN)).unflatten(
        0, (-1, RUN)
    )
    signs = [torch.zeros_like(runs[:, 0])]
    for step in runs.unbind(1)[:-1]:
        signs.append(observe(watch, signs[-1], step, ~step[:, : errors.shape[1]].isnan()))
    return watch, torch.stack(signs, 1).flatten(0, 1)[: len(errors)]


def fit_surprise_scale(
    signs: Floats, readings: Floats, unbounded: NDArray[np.bool_]
) -> SurpriseScale:
    """An unbounded channel is never restless, since a wheel that stops repeats its angle."""
    odd = signs.reshape(len(signs), 5, -1)[:, ODD]
    gain = 1 / np.maximum(odd.std(0), LEAST_SPREAD)
    found, scores = MARGIN * unusualness(odd * gain), np.linspace(0, 1, 21)
    levels = np.quantile(found, 1 - 10**-scores)
    excess = found[found >= levels[-1]].mean() - levels[-1]
    decade = max(excess * np.log(10), LEAST_DECADE * max(levels[-1], 1.5))
    changes = np.diff(readings, axis=0)
    restless = ((changes == 0).mean(0) < 0.01) & ((changes[1:] * changes[:-1] < 0).mean(0) > 0.2)
    return SurpriseScale(
        gain,
        (restless & ~unbounded).astype(np.float64),
        np.append(levels + 1e-9 * scores, levels[-1] + decade * (LARGEST - 1)),
        np.append(scores, LARGEST),
    )
