"""Reads targets at the times of frames.

They exist in training only, so unlike readings they may be interpolated, and may arrive late.
"""

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.spec import Target
from psm_ros.data.align.clocks import SAME_CLOCK_NS
from psm_ros.data.timing import GAP_PERIODS
from psm_ros.data.track import Track

MARGIN_NS = 10**9  # of receive time around an episode, which tells a looping bag's laps apart


def targets_at(target: Target, track: Track, stamp_ns: Integers, receive_ns: Integers) -> Floats:
    """(frames, fields) for one episode, given when each frame ends and when it was complete."""
    near = (track.receive_ns > receive_ns[0] - MARGIN_NS) & (
        track.receive_ns < receive_ns[-1] + MARGIN_NS
    )
    arrivals, stamps = track.receive_ns[near], track.stamp_ns[near]
    frames = (stamp_ns - stamp_ns[0]).astype(float)
    waits = np.interp(
        arrivals - receive_ns[0], receive_ns - receive_ns[0], frames - (receive_ns - receive_ns[0])
    )
    times = arrivals - receive_ns[0] + waits
    if target.use_stamps and (stamped := stamps > 0).any():
        own = (stamps - stamp_ns[0]).astype(float)
        offset = np.median((own - times)[stamped])
        times = np.where(stamped, own - (offset if abs(offset) > SAME_CLOCK_NS else 0), times)

    order, longest = times.argsort(kind="stable"), GAP_PERIODS * 1e9 / target.rate_hz
    columns = [track.fields[name][near][order] for name in target.fields]
    return np.stack([_interpolate(frames, times[order], c, longest) for c in columns], 1)


def _interpolate(at: Floats, times: Floats, values: Floats, longest: float) -> Floats:
    """NaN outside the samples, and in gaps longer than `longest`."""
    times, values = times[~np.isnan(values)], values[~np.isnan(values)]
    if not len(times):
        return np.full(len(at), np.nan)
    after = np.searchsorted(times, at).clip(max=len(times) - 1)
    before = (np.searchsorted(times, at, "right") - 1).clip(min=0)
    found = np.interp(at, times, values, left=np.nan, right=np.nan)
    return np.where(times[after] - times[before] <= longest, found, np.nan)
