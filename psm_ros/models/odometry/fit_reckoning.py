"""Learns which commands and which axes of an IMU explain the changes of each axis of a twist."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from psm_ros.core import body
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.spec import Spec
from psm_ros.models.odometry.reckoning import Reckoning, rates
from psm_ros.models.odometry.twist import TwistSource
from psm_ros.numerics.units import fill_forward
from psm_ros.numerics.wild import without_wild

LAGS_S = np.array([0.5, 1.0, 2.0, 4.0])  # at which its errors are measured
SMOOTHING_S = np.array([0.0, 0.3, 20.0])  # the last integrates accelerations, and forgets a bias
BLUR_S = 0.3  # quicker changes hardly move the pose
MEMORIES_S = np.array([0.0, 0.1, 0.3, 1.0, 3.0])
GAIN = 0.8  # each further input must shrink the cross-validated error to this share
RIDGE = 1e-3
FOLDS = 5
MOST_PAIRS = 5000  # at each lag

type Terms = list[tuple[int, int]]  # each an input, and one of its running means


class _Pairs(NamedTuple):
    """Pairs of steps in one episode, at each of the lags."""

    starts: np.ndarray
    ends: np.ndarray
    lags: np.ndarray  # indices
    blur: int  # steps

    def blurred(self, table: Floats) -> Floats:
        return uniform_filter1d(table, self.blur, axis=0)

    def changes(self, table: Floats) -> Floats:
        blurred = self.blurred(table)
        return blurred[self.ends] - blurred[self.starts]

    def means(self, values: Floats) -> Floats:
        sums = values.cumsum()
        return (sums[self.ends] - sums[self.starts]) / (self.ends - self.starts)

    def rms(self, errors: Floats) -> Floats:
        """At each lag. One that is longer than the episodes takes the value before it."""
        counts = np.bincount(self.lags, minlength=len(LAGS_S))
        squares = np.bincount(self.lags, errors**2, len(LAGS_S)) / counts.clip(1)
        return np.maximum.accumulate(squares) ** 0.5


def fit_reckoning(episodes: list[Episode], spec: Spec | None) -> Reckoning | None:
    """None without a twist, or with too little of it."""
    if not spec or not (source := TwistSource.of(spec)):
        return None
    from_readings, from_targets = source.picker(spec)
    inputs = without_wild(np.concatenate([np.hstack(episode[:2]) for episode in episodes]))
    centre = np.nan_to_num(np.nanmean(inputs, 0))
    twists = _picked(inputs[:, : len(from_readings)], from_readings)
    if from_targets.any():
        truths = np.concatenate([e.targets for e in episodes if e.targets is not None])
        twists += _picked(without_wild(truths), from_targets)
    lengths = [episode.steps for episode in episodes]
    pairs = _pairs(lengths, ~np.isnan(twists).any(1), spec.period_s)
    if len(pairs.starts) < 10 * FOLDS:
        return None
    twists = fill_forward(twists, np.nanmean(twists, 0))
    inputs = fill_forward(inputs - centre)

    def running_mean(values: Floats, memory_s: float) -> Floats:
        """As `Reckoner` makes it."""
        rate = rates(np.array(memory_s), spec.period_s)
        parts = np.split(values, np.cumsum(lengths)[:-1])
        firsts = [part[0] * (memory_s < SMOOTHING_S[-1]) for part in parts]
        means = (
            lfilter([rate], [1, rate - 1], p - x) + x for p, x in zip(parts, firsts, strict=True)
        )
        return np.concatenate(list(means))

    groups = _groups(spec)
    used = {term for group in groups for term in group}
    means = {(k, m): running_mean(inputs[:, k], SMOOTHING_S[m]) for k, m in used}
    changes = {term: pairs.changes(values) for term, values in means.items()}
    commanded = body.find_twist(spec.actions)
    weights = np.zeros((len(centre), len(SMOOTHING_S), 6))
    memory_s = np.zeros(6)
    errors = np.zeros((2, len(LAGS_S), 6))
    for axis in np.flatnonzero(source.known):
        twist = twists[:, axis]
        # A robot is first taken to follow a command of this axis, however little it changed.
        priors: list[dict[tuple[int, int], float]] = [{}]
        if commanded and (column := commanded.columns[axis]) >= 0:
            priors.append({(len(from_readings) + column, mean): 0.5 for mean in (0, 1)})
        tried = [_selected(pairs.changes(twist), changes, groups, p, pairs) for p in priors]
        chosen = min(tried, key=lambda one: one[0])[1]
        for term, weight in chosen.items():
            weights[*term, axis] = weight
        rest = twist - sum(weight * means[term] for term, weight in chosen.items())
        held = np.array([running_mean(rest, memory)[pairs.starts] for memory in MEMORIES_S])
        best = int(np.abs(pairs.means(rest) - held).mean(1).argmin())
        memory_s[axis] = MEMORIES_S[best]
        misses = pairs.blurred(rest)[pairs.ends] - held[best]
        errors[:, :, axis] = pairs.rms(misses), pairs.rms(pairs.changes(twist))
    return Reckoning(
        weights.reshape(len(centre), -1), SMOOTHING_S, centre, memory_s, LAGS_S, errors
    )


def _picked(table: Floats, picker: Floats) -> Floats:
    """A missing value in another column does not spread."""
    used = picker.any(1)
    return table[:, used] @ picker[used]


def _pairs(lengths: list[int], known: np.ndarray, period_s: float) -> _Pairs:
    episode = np.repeat(np.arange(len(lengths)), lengths)
    found = []
    for index, lag in enumerate(np.round(LAGS_S / period_s).astype(int).clip(1)):
        [starts] = np.nonzero((episode[lag:] == episode[:-lag]) & known[lag:] & known[:-lag])
        starts = starts[:: len(starts) // MOST_PAIRS + 1]
        found.append([starts, starts + lag, np.full(len(starts), index)])
    starts, ends, lags = np.hstack(found)
    return _Pairs(starts, ends, lags, max(round(BLUR_S / period_s), 1))


def _groups(spec: Spec) -> list[Terms]:
    """Each is taken whole or not at all. An acceleration comes with gravity's share of it."""
    readings = len(spec.observation_names)
    direct = [readings + k for k in range(len(spec.action_names))]
    integrated = []
    if imu := body.find_imu(spec.observations):
        direct += [column for column in imu.columns[:3] if column >= 0]
        names = spec.observation_names
        for column, up in zip(imu.columns[3:], body.UP, strict=True):
            tilts = [k for k, name in enumerate(names) if name == f"{imu.source.topic}/{up}"]
            integrated += [[(k, 2) for k in (column, *tilts)]] * (column >= 0)
    return [[(k, 0), (k, 1)] for k in direct] + integrated


def _selected(
    wanted: Floats,
    changes: dict[tuple[int, int], Floats],
    groups: list[Terms],
    prior: dict[tuple[int, int], float],
    pairs: _Pairs,
) -> tuple[float, dict[tuple[int, int], float]]:
    """Forward selection. Returns a score that counts each input against it, and the weights."""
    wanted = wanted - sum(weight * changes[term] for term, weight in prior.items())
    middles = pairs.starts + pairs.ends
    folds = middles.argsort().argsort() * FOLDS // len(middles)
    terms: Terms = []
    weights = np.zeros(0)
    penalty = GAIN if prior else 1.0
    score = penalty * float(np.abs(wanted).mean())
    while left := [group for group in groups if group[0] not in terms]:
        penalty /= GAIN
        tables = (np.column_stack([changes[term] for term in terms + group]) for group in left)
        tried = [_cross_validated(table, wanted, folds) for table in tables]
        best = int(np.argmin([error for error, _ in tried]))
        if penalty * tried[best][0] >= score:
            break
        terms += left[best]
        score, weights = penalty * tried[best][0], tried[best][1]
    return score, prior | {t: prior.get(t, 0) + w for t, w in zip(terms, weights, strict=True)}


def _cross_validated(table: Floats, wanted: Floats, folds: np.ndarray) -> tuple[float, Floats]:
    """The mean absolute error of a ridge regression, and its weights from all the folds."""

    def solved(rows: np.ndarray) -> Floats:
        products = table[rows].T @ table[rows]
        ridge = np.diag(RIDGE * np.square(table).sum(0) + 1e-30)
        return np.linalg.solve(products + ridge, table[rows].T @ wanted[rows])

    misses = [wanted[folds == k] - table[folds == k] @ solved(folds != k) for k in range(FOLDS)]
    return float(np.abs(np.concatenate(misses)).mean()), solved(folds >= 0)
