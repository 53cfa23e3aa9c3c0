"""A recording's topics in memory, and the measurement of their rates, gaps and clock offsets."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.data.tables.runs import Place
from psm_ros.data.tables.table import Table

GAP_PERIODS = 3.0  # a longer silence is a gap


class Track(NamedTuple):
    """One topic, with a row for each message. A topic that was not decoded has times only."""

    type: str
    order: Integers  # the message's place among all those read from the recording
    receive_ns: Integers
    stamp_ns: Integers  # 0 where there is none
    fields: dict[str, Floats]  # NaN where the message lacks the field; a trajectory's by point
    frames: tuple[str, str] = ("", "")  # see `defaults.frames`
    items: Sequence[Any] = ()  # by row, a trajectory, or a thumbnail or None
    problem: str = ""  # why it could not be decoded
    first_message: Any = None  # its paths are suggested in place of a misspelt one
    units: Mapping[str, str] = {}  # that a log states


class Recording(NamedTuple):
    path: Place
    types: dict[str, str]  # of all topics, read or not
    tracks: dict[str, Track]
    notes: list[str]  # on what is damaged or missing
    table: Table | None = None  # of a log that was read without a spec


class Timing(NamedTuple):
    rate_hz: float
    gaps: int
    longest_gap_s: float
    offset_s: float | None  # stamp minus receive time


def stamps_advance(track: Track) -> bool:
    """False for stamps that are absent, stuck, or only in whole seconds."""
    stamps = track.stamp_ns
    distinct = len(stamps) if (np.diff(stamps) > 0).all() else len(np.unique(stamps))
    return distinct > len(stamps) / 8 and bool(stamps.any())


def measure(track: Track, use_stamps: bool = True, fields: tuple[str, ...] = ()) -> Timing:
    """The rate is that of the rarest of `fields`, since publishers may share a topic."""
    stamped = use_stamps and stamps_advance(track)
    times = times_of(track, stamped)
    if fields and not track.items:
        times = times[max((np.isnan(track.fields[f]) for f in fields), key=np.sum) == 0]
    steps = np.diff(times) / 1e9
    steps = steps[steps > 0]
    offset = _median_s((track.stamp_ns - track.receive_ns)[track.stamp_ns > 0]) if stamped else None
    if not len(steps):
        return Timing(0.0, 0, 0.0, offset)
    # The mean is right under jitter and bursts, once long silences and dropouts are left out.
    period = steps[steps <= 1.5 * np.quantile(steps, 0.8)].mean()
    gaps = steps[steps > GAP_PERIODS * period]
    return Timing(float(1 / period), len(gaps), float(gaps.max(initial=0)), offset)


def offset_from(track: Track, lead: Track, lead_stamped: bool) -> float:
    """How far a topic's stamps are ahead of the lead sensor's, for messages received together."""
    start = lead.receive_ns[0]
    lead_times = times_of(lead, lead_stamped)
    rows = (track.stamp_ns > 0) & (track.receive_ns >= start)
    rows &= track.receive_ns <= lead.receive_ns[-1]
    if not rows.any():
        return 0.0
    arrivals = track.receive_ns[rows] - start
    then = np.interp(arrivals, lead.receive_ns - start, lead_times - lead_times[0])
    return _median_s(track.stamp_ns[rows] - lead_times[0] - then)


def times_of(track: Track, stamped: bool) -> Integers:
    return np.where(stamped & (track.stamp_ns > 0), track.stamp_ns, track.receive_ns)


def _median_s(nanoseconds: Floats | Integers) -> float:
    return float(np.median(nanoseconds)) / 1e9
