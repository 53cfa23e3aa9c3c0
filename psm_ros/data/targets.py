"""Reads targets at the times of frames.

They exist in training only, so unlike readings they may be interpolated, and may arrive late.
"""

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.spec import Target
from psm_ros.data.align.clocks import SAME_CLOCK_NS
from psm_ros.data.track import GAP_PERIODS, Recording

MARGIN_NS = 10**9  # of receive time around an episode, which tells a looping bag's laps apart


def targets_at(
    target: Target, recording: Recording, stamp_ns: Integers, receive_ns: Integers
) -> Floats:
    """(frames, fields) for one episode, given when each frame ends and when it was complete."""
    track = recording.tracks.get(target.topic)
    if track is None or not set(target.fields) <= set(track.fields):
        return np.full((len(stamp_ns), len(target.fields)), np.nan)
    near = track.receive_ns > receive_ns[0] - MARGIN_NS
    near &= track.receive_ns < receive_ns[-1] + MARGIN_NS
    stamps = track.stamp_ns[near]
    arrivals = track.receive_ns[near] - receive_ns[0]
    completed = receive_ns - receive_ns[0]
    frames = (stamp_ns - stamp_ns[0]).astype(float)
    times = arrivals + np.interp(arrivals, completed, frames - completed)
    stamped = stamps > 0
    if target.use_stamps and stamped.any():
        own = (stamps - stamp_ns[0]).astype(float)
        offset = np.median((own - times)[stamped])
        times = np.where(stamped, own - (offset if abs(offset) > SAME_CLOCK_NS else 0), times)

    order = times.argsort(kind="stable")
    longest = GAP_PERIODS * 1e9 / target.rate_hz
    columns = [track.fields[name][near][order] for name in target.fields]
    return np.stack([_interpolate(frames, times[order], c, longest) for c in columns], 1)


def _interpolate(at: Floats, times: Floats, values: Floats, longest: float) -> Floats:
    """NaN outside the samples, and in gaps longer than `longest`."""
    times = times[~np.isnan(values)]
    values = values[~np.isnan(values)]
    if not len(times):
        return np.full(len(at), np.nan)
    after = np.searchsorted(times, at).clip(max=len(times) - 1)
    before = (np.searchsorted(times, at, "right") - 1).clip(min=0)
    found = np.interp(at, times, values, left=np.nan, right=np.nan)
    return np.where(times[after] - times[before] <= longest, found, np.nan)
