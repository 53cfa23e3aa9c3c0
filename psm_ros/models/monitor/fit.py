"""Learns, from errors on validation data, how far to trust a prediction and what is normal."""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from psm_ros.core.episode import Floats
from psm_ros.models.monitor import errors as averaging
from psm_ros.models.monitor.errors import ErrorScale
from psm_ros.models.monitor.intervals import NINETY_PERCENT, Intervals, cues, error_factor
from psm_ros.models.monitor.step import Monitor
from psm_ros.models.monitor.surprise import LARGEST, SurpriseScale, unusualness
from psm_ros.models.protocols import predict_next
from psm_ros.numerics.units import Units
from psm_ros.training.result import KindFit
from psm_ros.training.timeline import Timeline, in_runs, subsample

MOST_VALUES = 30_000  # origins times channels
RUN = 150  # neighbouring steps, over which errors are averaged
INTENSE = 0.95  # the quantile of motion that has an intensity of 1
PRIOR_WEIGHTS = (0.1, 0.2, 0.6, 0.1, 0.2)  # under these, intervals scale with the errors
PRIOR_SAMPLES = 30.0  # what that prior is worth
OPTIMISM = 3.0  # measured on simulated robots, with 1,000 to 8,000 steps of data
LEAST_SPREAD = 0.14  # that of the ADJUSTED average when the errors are white noise
# Validation data holds few independent stretches. So past a score of 1 an exponential tail stands
# in for it, in which each further point takes at least this share of the level at 1.
LEAST_DECADE = 0.55
MARGIN = 1.2  # the averages are centred on the data that sets the levels, so new data lies higher


def calibrate(result: KindFit, timeline: Timeline, units: Units) -> Monitor:
    errors, disagreement, one_step_errors, moving = _validation_errors(result)
    error_scale, averages = _fit_error_scale(one_step_errors, moving, timeline)

    # The error of an unbounded channel is the sum of the errors of its changes.
    unbounded = torch.tensor(units.unbounded, device=timeline.device)
    sizes = torch.where(unbounded, errors.cumsum(1), errors).abs().flatten(1)
    gain = 1 / disagreement.mean(0).clamp(min=1e-30)
    weights = _fit_weights(sizes, torch.stack(cues(averages, disagreement, gain)), timeline.horizon)
    low, high = torch.cat([timeline.observations, timeline.actions], 1).aminmax(dim=0)
    intervals = Intervals(None, weights, gain, (low + high) / 2, (high - low) / 2 + 1e-9)
    usual = robust_std(sizes / error_factor(intervals, averages, disagreement))
    intervals = intervals._replace(usual=usual.view(timeline.horizon, -1) * _optimism(result))

    readings = timeline.observations[timeline.position >= 0].cpu().numpy()
    return Monitor(error_scale, intervals, _fit_surprise(averages.cpu().numpy(), readings, units))


def _optimism(result: KindFit) -> Tensor:
    """For each step ahead, how much larger errors are on new data than on validation data.

    The model was chosen on the latter, in which k neighbouring errors k steps ahead count as one.
    """
    origins = sum(len(check.fold.origins(validation=True)) for check in result.checks)
    fold = result.checks[0].fold
    ahead = torch.arange(1, fold.horizon + 1).to(fold.observations)
    return 1 + (OPTIMISM * ahead[:, None] / origins).clamp(max=0.5)


def robust_std(errors: Tensor) -> Tensor:
    """For each column, the standard deviation whose Gaussian 90% interval holds 90% of them."""
    return (errors.abs().nanquantile(0.9, 0) / NINETY_PERCENT).nan_to_num(1.0).clamp(min=1e-9)


def _validation_errors(result: KindFit) -> list[Tensor]:
    """For runs of neighbouring origins: errors, disagreement, errors of `predict_next`, and motion.

    The first are (origins, horizon, channels). Errors are NaN where the reading is missing.
    """
    parts = []
    for fold, head, beliefs in result.checks:
        d_o = fold.widths[0]
        origins = fold.origins(validation=True)
        most = min(MOST_VALUES // d_o, 4000) // len(result.checks)
        at = origins if len(origins) <= most else in_runs(origins, most, RUN).flatten()
        actual, actions, known = fold.future(at)
        actual = torch.where(known, actual, torch.nan)
        past = fold.past(at)
        mean, disagreement, _ = head.predict(beliefs[at], past, actions, fold.horizon)
        errors = (actual - mean).unflatten(1, (fold.horizon, -1))
        one_step = actual[:, :d_o] - predict_next(head, beliefs[at], past, actions)
        parts.append((errors, disagreement, one_step, averaging.motion(past.observations, d_o)))
    return [torch.cat(column) for column in zip(*parts, strict=True)]


def _fit_error_scale(errors: Tensor, moving: Tensor, data: Timeline) -> tuple[ErrorScale, Tensor]:
    """The scale, and the running averages before each of these errors of neighbouring steps."""
    d_o = errors.shape[1]
    rates = 1 / errors.new_tensor(averaging.TIME_CONSTANTS).repeat_interleave(d_o)
    motion = averaging.motion(data.past(subsample(data.origins(), 5000), 2).observations, d_o)
    motion_gain = torch.where(motion.std(0) > 0, 1 / motion.std(0).clamp(min=1e-6), 0)
    motion_gain /= (motion * motion_gain).norm(dim=1).quantile(INTENSE).clamp(min=1)
    scale = ErrorScale(1 / robust_std(errors), motion_gain, torch.zeros_like(rates), rates)
    statistics = averaging.step_statistics(scale, errors, moving, torch.zeros_like(errors))
    scale = scale._replace(usual=statistics.nanmean(0).nan_to_num(0.0))

    # Runs go side by side, each starting afresh.
    padded = torch.nn.functional.pad(statistics - scale.usual, (0, 0, 0, -len(errors) % RUN))
    steps = padded.unflatten(0, (-1, RUN)).unbind(1)
    found = [torch.zeros_like(steps[0])]
    for step in steps[:-1]:
        found.append(averaging.update_averages(scale, found[-1], step, ~step[:, :d_o].isnan()))
    return scale, torch.stack(found, 1).flatten(0, 1)[: len(errors)]


def _fit_surprise(averages: Floats, readings: Floats, units: Units) -> SurpriseScale:
    adjusted = averages.reshape(len(averages), averaging.AVERAGES, -1)[:, averaging.ADJUSTED]
    gain = 1 / np.maximum(adjusted.std(0), LEAST_SPREAD)
    found = MARGIN * unusualness(adjusted * gain)
    scores = np.linspace(0, 1, 21)
    levels = np.quantile(found, 1 - 10**-scores)
    excess = found[found >= levels[-1]].mean() - levels[-1]
    decade = max(excess * np.log(10), LEAST_DECADE * max(levels[-1], 1.5))
    levels = np.append(levels + 1e-9 * scores, levels[-1] + decade * (LARGEST - 1))
    changes = np.diff(readings, axis=0)
    noisy = ((changes == 0).mean(0) < 0.01) & ((changes[1:] * changes[:-1] < 0).mean(0) > 0.2)
    noisy &= ~units.unbounded  # a wheel that stops repeats its angle
    return SurpriseScale(gain, noisy.astype(np.float64), levels, np.append(scores, LARGEST))


def _fit_weights(sizes: Tensor, found: Tensor, horizon: int) -> Tensor:
    """For each step ahead, a non-negative regression of the errors' log size on the cues."""
    y = averaging.log_size(sizes / robust_std(sizes))
    x = ((found - found.mean(1, keepdim=True)) * ~y.isnan()).unflatten(2, (horizon, -1))
    y = (y - y.nanmean(0)).nan_to_num(0.0).unflatten(1, (horizon, -1))
    # Neighbouring origins share most of their error, so a horizon of them counts as one.
    grams = (torch.einsum("inkc,jnkc->kij", x, x) / horizon).cpu().numpy()
    moments = (torch.einsum("inkc,nkc->ki", x, y) / horizon).cpu().numpy()
    prior = np.array(PRIOR_WEIGHTS)
    pull = PRIOR_SAMPLES * np.eye(len(prior))
    rows = []
    for gram, moment in zip(grams, moments, strict=True):
        lower = np.linalg.cholesky(gram + pull)
        rows.append(nnls(lower.T, np.linalg.solve(lower, moment + pull @ prior))[0])
    return torch.tensor(np.array(rows).T, device=sizes.device).repeat_interleave(y.shape[2], 1)
