"""Fits the estimate of targets for gaps, by running the filter with its cameras off at times."""

import numpy as np
import torch

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.spec import Spec
from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.models.monitor.fit import robust_std
from psm_ros.models.monitor.intervals import NINETY_PERCENT
from psm_ros.models.recursion import Weights
from psm_ros.models.targets.coasting import Coasting
from psm_ros.numerics.compiling import scan_rows
from psm_ros.numerics.regression import ridge
from psm_ros.numerics.wild import without_wild
from psm_ros.training.scan import step_rows
from psm_ros.training.stages import with_constant
from psm_ros.training.timeline import Timeline, to_numpy

MOST_STEPS = 10_000
LEAST_STEPS = 20
GAPS = (8, 30, 120)  # steps; the intervals must hold in gaps of each length
BETWEEN = 25  # steps with frames
PHASES = 4  # places of the gaps
COVERED = 0.92
OPTIMISM = 2.0  # of the variance, as new data holds rarer motion; measured on simulated robots
LEAST_GAIN = 1.0


def fit_coasting(
    episodes: list[Episode], fold: Timeline, weights: Weights, spec: Spec | None
) -> Coasting | None:
    """None unless the model has cameras, targets and a belief with a covariance."""
    kalman, estimator = weights.filter, weights.estimator
    if not (spec and spec.cameras and spec.targets and isinstance(kalman, ExtendedKalman)):
        return None
    measured = [without_wild(e.targets) for e in episodes if e.targets is not None]
    tables = [(table - estimator.mean) / (estimator.scale + 1e-30) for table in measured]
    truth = to_numpy(fold.lay(tables))[:MOST_STEPS]
    rows = step_rows(fold)[:MOST_STEPS]
    is_scored = to_numpy(fold.position >= fold.window)[:MOST_STEPS] & np.isfinite(truth).all(1)
    is_whole = is_scored & np.isfinite(rows).all(1)
    if is_whole.sum() < LEAST_STEPS:
        return None

    # The map, from steps at which nothing is missing.
    beliefs = scan_rows(kalman, kalman.initial, rows)[1:][is_whole]
    means = with_constant(torch.tensor(beliefs[:, : kalman.size]))
    found = ridge(means, torch.tensor(truth[is_whole]), 1e-6).numpy()
    coasting = Coasting(found[:-1].copy(), found[-1].copy(), *np.zeros((3, truth.shape[1])))
    mean, believed = coasting.read(beliefs)
    variance = robust_std(torch.tensor(mean - truth[is_whole])).numpy() ** 2
    coasting = coasting._replace(variance=variance, usual=np.quantile(believed, 0.75, 0))

    # The gain, from gaps. The filter was fitted on most steps, so the others are judged apart too.
    columns = [k - fold.widths[0] for k in range(fold.widths[0]) if k not in spec.plain_columns]
    is_validation = to_numpy(fold.is_validation)[:MOST_STEPS]
    gains = [np.full_like(variance, LEAST_GAIN)]
    for gap in GAPS:
        needed = np.full((PHASES, *truth.shape), np.nan)
        for phase, found in enumerate(needed):
            steps = np.arange(len(rows)) + phase * (gap + BETWEEN) // PHASES
            is_off = steps % (gap + BETWEEN) >= BETWEEN
            gapped = rows.copy()
            gapped[np.ix_(is_off, columns)] = np.nan
            at = is_off & is_scored
            beliefs = scan_rows(kalman, kalman.initial, gapped)[1:][at]
            found[at] = _needed_gain(coasting, beliefs, truth[at])
        for part in (needed, needed[:, is_validation]):
            gains += [np.nanquantile(part, COVERED, (0, 1))] if np.isfinite(part).any() else []
    return coasting._replace(gain=OPTIMISM * np.max(gains, 0))


def _needed_gain(coasting: Coasting, beliefs: Floats, truth: Floats) -> Floats:
    """For each of these to lie just inside its 90% interval."""
    mean, believed = coasting.read(beliefs)
    unexplained = ((mean - truth) / NINETY_PERCENT) ** 2 - coasting.variance
    return unexplained / np.maximum(believed - coasting.usual, coasting.usual + 1e-30)
