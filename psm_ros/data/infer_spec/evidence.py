"""Small linear fits that settle what names cannot, such as which signal drives which.

Each predicts how some signals will change, and is scored on stretches that it was not fitted on.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.data.track import Recording, Track
from psm_ros.numerics.wild import without_wild

LAGS = 5
AHEAD = (1, 3, 8)  # steps
FASTEST_NS = 10**7  # between steps
STRETCH = 500  # steps
MOST_STRETCHES = 10
MOST_CHANNELS = 12
LEAST_ORIGINS = 60
RIDGE = 1e-4
FLOOR = 1e-3  # of a change's variance; a smaller error counts as none
DRIVES = 0.3  # the share of a signal's error that another must explain to drive it
LEAST_EFFECT = 0.05  # that share, for a further command to be worth taking
HELD_S = 0.2  # a signal that keeps each value this long is set, and not measured


class Evidence:
    """Samples topics at the times of the `lead` topic's messages."""

    def __init__(self, recordings: Sequence[Recording], lead: str, period_s: float = 0.0) -> None:
        chosen = sorted(recordings, key=lambda one: -len(one.tracks[lead].order))[:MOST_STRETCHES]
        self._tracks = [recording.tracks for recording in chosen]
        times = [tracks[lead].receive_ns for tracks in self._tracks]
        own_ns = float(np.median(np.diff(times[0][:100_000], prepend=0))) + 1
        stride = max(round(max(period_s * 1e9, FASTEST_NS) / own_ns), 1)
        self._step_ns = stride * own_ns
        self._times = [_stretches(own[::stride], MOST_STRETCHES // len(times)) for own in times]
        steps = np.concatenate([np.diff(own, prepend=-np.inf) for own in self._times])
        breaks = np.cumsum(steps > 3 * self._step_ns)
        rows = np.arange(LAGS, len(steps) - AHEAD[-1])
        self._origins = rows[breaks[rows - LAGS] == breaks[rows + AHEAD[-1]]]
        self.enough = len(self._origins) >= LEAST_ORIGINS

    def readings(self, topic: str, fields: Iterable[str] = ()) -> Floats:
        """(steps, fields), each the latest value at the end of the step."""
        return self._sampled(topic, list(fields), 0.2, None)

    def commands(
        self, topic: str, fields: Iterable[str] = (), timeout_s: float | None = None
    ) -> Floats:
        """Each the value in force during the next step."""
        return self._sampled(topic, list(fields), 0.5, timeout_s)

    def _sampled(
        self, topic: str, names: list[str], late: float, timeout_s: float | None
    ) -> Floats:
        names = names or list(self._tracks[0][topic].fields)
        table = np.zeros((sum(map(len, self._times)), len(names)))
        for column, name in zip(table.T, names, strict=True):
            pairs = zip(self._tracks, self._times, strict=True)
            at = ((tracks[topic], own + round(late * self._step_ns)) for tracks, own in pairs)
            column[:] = np.concatenate([_held(track, name, own, timeout_s) for track, own in at])
        table = without_wild(table)
        known = ~np.isnan(table)
        return np.where(known, table, np.nansum(table, 0) / known.sum(0).clip(1))

    def is_stepped(self, signals: Floats) -> bool:
        """Whether they hold each value a while and then jump, as set values do."""
        changes = np.abs(np.diff(_moving(signals), axis=0)).sum(1)
        jumps = changes[changes > 0]
        held = len(jumps) * max(HELD_S * 1e9 / self._step_ns, 2) < len(changes)
        # A slow reading also holds its values, but moves by one count at a time.
        return bool(held and len(jumps) and np.median(jumps) > 0.3)

    def errors(self, outputs: Floats, inputs: Sequence[Floats], lead: int = 0) -> Floats:
        """For each time ahead and channel, the share of its change that is not predicted.

        It is predicted from the past of the outputs and of the inputs, which run `lead` steps on.
        """
        y = _few(outputs)
        at = self._origins
        targets = np.hstack([y[at + steps] - y[at] for steps in AHEAD])
        x = np.hstack([_past(y, at), *(_past(_few(one), at + lead) for one in inputs)])
        return _validated(x, targets) + FLOOR

    def drive(self, outputs: Floats, cause: Floats, given: Sequence[Floats] = ()) -> float:
        """The largest share of any output's error that the past of `cause` explains."""
        if not self.enough:
            return 0.0
        ratios = self.errors(outputs, [*given, cause]) / self.errors(outputs, given)
        return float(1 - ratios.min(initial=1))

    def follows(self, signals: Floats, commands: Sequence[Floats]) -> bool:
        """Whether the commands drive the signals more than the signals drive them."""
        drives = ((self.drive(signals, one), one) for one in commands)
        return any(share > DRIVES and share > self.drive(one, signals) for share, one in drives)

    def is_copy(self, signals: Floats, others: Sequence[Floats], within: float = 0.02) -> bool:
        """Whether the others, at the same step, leave at most this share of each signal."""
        if not self.enough or not others:
            return False
        x = np.hstack([_few(other) for other in others])[self._origins]
        return bool(_validated(x, _few(signals)[self._origins]).max(initial=0) < within)

    def worth(self, readings: Floats, commands: Sequence[Floats]) -> Floats:
        """For each of many readings: how much the commands explain, and how little is noise."""
        y = _standardised(readings)
        at = self._origins
        smooth = 1 - np.diff(y, axis=0).var(0).clip(max=2) / 2
        if not self.enough or not commands:
            return smooth
        x = np.hstack([_past(_few(one), at + 2) for one in commands])
        return (1 - _validated(x, y[at + 3] - y[at])).clip(0) + 0.2 * smooth


def _stretches(times: Integers, count: int) -> Integers:
    if len(times) <= count * STRETCH:
        return times
    starts = np.linspace(0, len(times) - STRETCH, count + 2).astype(int)[1:-1]
    return times[np.unique(starts[:, None] + np.arange(STRETCH))]


def _held(track: Track, name: str, at_ns: Integers, timeout_s: float | None) -> Floats:
    values = track.fields.get(name, np.full(len(track.order), np.nan))
    if track.items:  # trajectories, of which the last point counts
        values = np.array([i.columns.get(name, [np.nan])[-1] if i else np.nan for i in track.items])
    times = track.receive_ns
    if not (known := ~np.isnan(values)).all():
        values, times = values[known], times[known]
    if not len(values):
        return np.full(len(at_ns), np.nan)
    rows = (times.searchsorted(at_ns, "right") - 1).clip(0)
    return np.where(at_ns - times[rows] < 1e9 * (timeout_s or np.inf), values[rows], 0.0)


def _standardised(table: Floats) -> Floats:
    return (table - table.mean(0)) / (table.std(0) + 1e-12)


def _moving(table: Floats) -> Floats:
    return _standardised(table[:, np.ptp(table, 0) > 0])


def _few(table: Floats) -> Floats:
    moving = _moving(table)
    return moving[:, :: moving.shape[1] // (MOST_CHANNELS + 1) + 1]


def _past(table: Floats, at: Integers) -> Floats:
    """The last value, the last changes, and their sizes."""
    changes = [table[at - lag] - table[at - lag - 1] for lag in range(LAGS)]
    return np.hstack([table[at], *changes, *map(np.abs, changes[:3])])


def _validated(x: Floats, y: Floats) -> Floats:
    """Each output's error as a share of its variance. Alternate stretches predict each other."""
    x = _standardised(x)
    y = _standardised(y)
    odd = np.arange(len(x)) * 8 // len(x) % 2 == 1
    squares = np.zeros(y.shape[1])
    for part in (odd, ~odd):
        gram = x[part].T @ x[part] + (RIDGE * part.sum() + 0.1) * np.eye(x.shape[1])
        weights = np.linalg.solve(gram, x[part].T @ y[part])
        squares += np.square(x[~part] @ weights - y[~part]).sum(0)
    return squares / len(x)
