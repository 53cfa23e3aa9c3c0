"""Fits the baselines, and sums up the training data."""

import numpy as np
import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Episode, Floats
from psm_ros.models.heads.arx.fit import fit_arx
from psm_ros.models.recursion import Weights
from psm_ros.models.reference.stored import Baseline, Reference, histograms
from psm_ros.numerics.motion import LAG, motion, motion_gain
from psm_ros.numerics.regression import factor, gram_of
from psm_ros.numerics.wild import without_wild
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import Timeline, subsample, to_numpy

PENALTIES = (1e-7, 1e-5, 1e-3, 1e-1, 10.0)
MOST_INPUTS = 300
MOST_SAMPLES = 10_000
FEATURES = 64


def fit_baseline(episodes: list[Episode], fold: Timeline, weights: Weights) -> Baseline:
    spread = np.nanstd(np.concatenate([episode.observations for episode in episodes]), 0)
    return Baseline(tree.apply(to_numpy, fit_arx(fold)), spread * (weights.units.gain > 0))


def fit_reference(
    episodes: list[Episode], fold: Timeline, weights: Weights, steps: int
) -> Reference:
    """`steps` is the length of all the data, of which the episodes may be a sample."""
    fold = fold.on_cpu()
    signals = torch.cat([fold.observations.where(fold.known, torch.nan), fold.actions], 1)
    counts = histograms(weights.monitor.intervals, signals[fold.position >= 0].numpy())[:, 1:-1]
    tables = [without_wild(episode.observations) for episode in episodes]
    gain = motion_gain(tables)
    return Reference(
        gain,
        np.concatenate([motion(table, gain)[LAG:] for table in tables]).mean(0),
        counts / counts.sum(1, keepdims=True).clip(1),
        np.array([_half_data_error(fold, steps)]),
        _target_weights(episodes, fold),
    )


def _recent(fold: Timeline, origins: Tensor, most: int) -> Tensor:
    past = fold.past(origins, min(max(most // sum(fold.widths), 1), fold.window))
    return torch.cat([past.observations, past.actions, torch.ones(len(origins), 1)], 1)


def _best_ridge(x: Tensor, y: Tensor, new_x: Tensor, new_y: Tensor) -> tuple[Tensor, Tensor]:
    """The weights and the error, under the penalty that suits each output best on the new data."""
    gram = gram_of(x) / len(x)
    moment = x.mT @ y / len(x)
    tried = torch.stack([torch.cholesky_solve(moment, factor(gram, p)) for p in PENALTIES])
    errors, best = (new_x @ tried - new_y).square().mean(1).min(0)
    return tried[best, :, torch.arange(len(best))].mT, errors


def _half_data_error(fold: Timeline, steps: int) -> float:
    """The trial model regresses the readings at the horizon on inputs of the sort that suits best.

    Those are the commands and the last two steps, or more steps, or random features too.
    """
    origins = subsample(fold.origins(), MOST_SAMPLES)
    both = torch.cat([origins, fold.validation])
    future, actions, _ = fold.future(both)
    d_o, d_a = fold.widths
    parts = min(fold.horizon, max(60 // max(d_a, 1), 2))
    plans = actions.view(len(both), fold.horizon, d_a).tensor_split(parts, 1)
    plan = torch.cat([part.mean(1) for part in plans], 1)
    short, long = (torch.cat([_recent(fold, both, n), plan], 1) for n in (2 * (d_o + d_a), 60))
    projection = Rng(0, fold.device).normal(short.shape[1], FEATURES) / short.shape[1] ** 0.5
    designs = short, long, torch.cat([short, (short @ projection).tanh()], 1)
    y = future[:, -d_o:] - fold.observations[both - 1]
    count = len(origins)

    def errors(rows: Tensor) -> Tensor:
        each = (
            _best_ridge(x[:count][rows], y[:count][rows], x[count:], y[count:]) for x in designs
        )
        return torch.stack([error for _, error in each]).amin(0) + 1e-12

    odd = torch.arange(count) * 4 // count % 2 == 1
    whole = errors(odd | ~odd)
    learned = whole < 0.8 * fold.observations[fold.validation].var(0, correction=0)
    logs = ((errors(odd) * errors(~odd)).sqrt() / whole).log()[learned]
    # The part of an error that more data removes falls in proportion to that data.
    return 1 + float(logs.mean().expm1()) * min(MOST_SAMPLES / steps, 1) if len(logs) else 1.0


def _target_weights(episodes: list[Episode], fold: Timeline) -> Floats:
    tables = [without_wild(e.targets) for e in episodes if e.targets is not None]
    if not tables:
        return np.zeros((1, 0))
    truth = fold.lay(tables).roll(1, 0)
    mean = truth.nanmean(0)
    parts = []
    for validation in (False, True):
        origins = fold.origins(steps=1, validation=validation)
        origins = subsample(origins[~truth[origins].isnan().any(1)], MOST_SAMPLES)
        parts += [_recent(fold, origins, MOST_INPUTS), truth[origins] - mean]
    weights = _best_ridge(*parts)[0]
    weights[-1] += mean
    return to_numpy(weights)
