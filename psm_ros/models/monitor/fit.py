"""Learns, from errors on validation data, how far to trust a prediction and what is normal."""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from psm_ros.models.monitor.errors import log_size, motion
from psm_ros.models.monitor.fit_surprise import RUN, fit_error_scale, fit_surprise_scale, typical
from psm_ros.models.monitor.intervals import Intervals, cues, widening
from psm_ros.models.monitor.step import Monitor
from psm_ros.models.protocols import predict_next
from psm_ros.numerics.units import Units
from psm_ros.training.result import KindFit, predict_head
from psm_ros.training.timeline import Timeline, in_runs, thin

MOST_VALUES = 30_000  # origins times channels
# Under these weights, intervals scale with the errors. They are worth this many samples.
PRIOR_WEIGHTS, PRIOR_SAMPLES = (0.1, 0.2, 0.6, 0.1, 0.2), 30.0


def calibrate(result: KindFit, timeline: Timeline, units: Units) -> Monitor:
    unbounded = torch.tensor(units.unbounded, device=timeline.device)
    errors, disagreement, one_step_errors, moving = _validation_errors(result)
    all_motion = motion(timeline.past(thin(timeline.origins(), 5000), 2)[0], timeline.widths[0])
    error_scale, averages = fit_error_scale(one_step_errors, moving, all_motion)
    # The error of an unbounded channel is the sum of the errors of its changes.
    sizes = torch.where(unbounded, errors.cumsum(1), errors).abs().flatten(1)
    disagreement_gain = 1 / disagreement.mean(0).clamp(min=1e-30)
    weights = _fit_weights(
        sizes, torch.stack(cues(averages, disagreement, disagreement_gain)), timeline.horizon
    )

    seen = torch.cat([timeline.observations, timeline.actions], 1)
    low, high = seen.aminmax(dim=0)
    intervals = Intervals(
        None, weights, disagreement_gain, (low + high) / 2, (high - low) / 2 + 1e-9
    )
    usual = typical(sizes / widening(intervals, averages, disagreement)).view(timeline.horizon, -1)
    readings = timeline.observations[timeline.position >= 0]
    scale = fit_surprise_scale(averages.cpu().numpy(), readings.cpu().numpy(), units.unbounded)
    return Monitor(error_scale, intervals._replace(usual=usual), scale)


def _validation_errors(result: KindFit) -> list[Tensor]:
    """For runs of neighbouring origins: errors, doubts, errors of the glance, and the motion.

    The first are (origins, horizon, channels). Errors are NaN where the reading is missing.
    """
    parts = []
    for fold, head, beliefs in result.checks:
        d_o, origins = fold.widths[0], fold.origins(validation=True)
        most = min(MOST_VALUES // d_o, 4000) // len(result.checks)
        at = origins if len(origins) <= most else in_runs(origins, most, RUN).flatten()
        mean, disagreement, _ = predict_head(head, fold, beliefs[at], at)
        actual, actions, known = fold.future(at)
        actual, past = torch.where(known, actual, torch.nan), fold.past(at)
        expected = predict_next(head, beliefs[at], past, actions)
        errors = (actual - mean).unflatten(1, (fold.horizon, -1))
        parts.append((errors, disagreement, actual[:, :d_o] - expected, motion(past[0], d_o)))
    return [torch.cat(column) for column in zip(*parts, strict=True)]


def _fit_weights(sizes: Tensor, found: Tensor, horizon: int) -> Tensor:
    """For each step ahead, a non-negative regression of the errors' log size on the cues."""
    y = log_size(sizes / typical(sizes))
    x = (found - found.mean(1, keepdim=True)) * ~y.isnan()
    y = (y - y.nanmean(0)).nan_to_num(0.0)
    x, y = x.unflatten(2, (horizon, -1)), y.unflatten(1, (horizon, -1))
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
