"""Learns, from errors on validation data, how far to trust a prediction and what is normal."""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from psm_ros.learning.normality import fit_normal
from psm_ros.learning.result import Result, predict_head
from psm_ros.learning.timeline import Timeline, in_runs
from psm_ros.models.signs import Watch, log_size, observe, rates_for
from psm_ros.models.spread import NINETY_PERCENT, Spread, cues, widening
from psm_ros.models.surprise import Normal

RUN = 150
MOST_VALUES = 30_000  # origins times channels
# Under these weights, intervals scale with the errors. They are worth this many samples.
PRIOR_WEIGHTS, PRIOR_SAMPLES = (0.1, 0.2, 0.6, 0.1, 0.2), 30.0


def calibrate(result: Result, timeline: Timeline, unbounded: Tensor) -> tuple[Watch, Spread, Normal]:
    errors, doubt = _validation_errors(result)
    watch = _fit_watch(errors[:, 0])
    signs = _signs(watch, errors[:, 0])
    # The error of an unbounded channel is the sum of the errors of its changes.
    sizes = torch.where(unbounded, errors.cumsum(1), errors).abs().flatten(1)
    doubt_gain = 1 / doubt.mean(0).clamp(min=1e-30)
    weights = _fit_weights(sizes, torch.stack(cues(signs, doubt, doubt_gain)), timeline.horizon)

    seen = torch.cat([timeline.observations, timeline.actions], 1)
    low, high = seen.aminmax(dim=0)
    spread = Spread(None, weights, doubt_gain, (low + high) / 2, (high - low) / 2 + 1e-9)
    usual = typical(sizes / widening(spread, signs, doubt)).view(timeline.horizon, -1)
    normal = fit_normal(signs.cpu().numpy(), timeline.observations[timeline.position >= 0].cpu().numpy())
    return watch, spread._replace(usual=usual), normal


def typical(errors: Tensor) -> Tensor:
    """For each column, the standard deviation whose Gaussian 90% interval holds 90% of them."""
    return (errors.abs().nanquantile(0.9, 0) / NINETY_PERCENT).nan_to_num(1.0).clamp(min=1e-9)


def _validation_errors(result: Result) -> tuple[Tensor, Tensor]:
    """Errors (origins, horizon, channels) in runs of neighbours, NaN where missing; and doubts."""
    errors, doubts = [], []
    for fold, head in result.checks:
        most = min(MOST_VALUES // fold.widths[0], 4000) // len(result.checks)
        origins = fold.origins(validation=True)
        at = origins if len(origins) <= most else in_runs(origins, most, RUN).flatten()
        mean, doubt = predict_head(head, fold, result.beliefs[at], at)
        actual, _, known = fold.future(at)
        errors.append(torch.where(known, actual - mean, torch.nan).unflatten(1, (fold.horizon, -1)))
        doubts.append(doubt)
    return torch.cat(errors), torch.cat(doubts)


def _fit_watch(errors: Tensor) -> Watch:
    gain = 1 / typical(errors)
    usual = log_size(errors * gain).nanmean(0).nan_to_num(0.0)
    return Watch(gain, usual, torch.tensor(rates_for(len(gain)), device=gain.device))


def _signs(watch: Watch, errors: Tensor) -> Tensor:
    """The signs before each error. Runs go side by side, each starting afresh."""
    padded = torch.nn.functional.pad(errors, (0, 0, 0, -len(errors) % RUN)).unflatten(0, (-1, RUN))
    signs = [watch.rates.new_zeros(len(padded), len(watch.rates))]
    for error in padded.unbind(1)[:-1]:
        signs.append(observe(watch, signs[-1], error, ~error.isnan(), torch.zeros_like(error)))
    return torch.stack(signs, 1).flatten(0, 1)[: len(errors)]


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
