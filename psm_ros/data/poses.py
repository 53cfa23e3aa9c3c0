"""Gives a topic of poses, such as motion capture, the body's twist as further fields."""

import numpy as np

from psm_ros.core.body import AXES
from psm_ros.core.episode import Floats
from psm_ros.data.messages.defaults import POSE_PATHS, READERS, TWIST_UNITS
from psm_ros.data.messages.paths import matching
from psm_ros.data.track import GAP_PERIODS, Track, stamps_advance, times_of
from psm_ros.numerics.rigid import moves_between, rotations

TRUE_POSE = tuple(f"true_pose.{k}" for k in range(7))  # a position, and a quaternion without flips
SPAN_S = 0.04  # that a twist is measured over, if poses come faster
FLAT_TILT = 0.2  # rad
FLAT_HEIGHT = 0.03  # of the extent of the path, and in metres


def pose_paths(kind: str) -> list[str]:
    if kind not in POSE_PATHS:
        return []
    position, orientation = POSE_PATHS[kind]
    return [*(f"{position}.{k}" for k in "xyz"), *(f"{orientation}.{k}" for k in "xyzw")]


def with_motion(track: Track, asked: set[str]) -> Track:
    """The track was read with `pose_paths`. Those are dropped again, unless `asked` for.

    A twist that the message has is kept, unless it is always zero. That of a body on flat ground
    is only in the plane, unless more is asked for.
    """
    paths = pose_paths(track.type)
    named = {name for path in asked if path for name in matching(path, track.fields)}
    extra = paths if track.type in READERS else paths[3:]  # the others offer their position anyway
    fields = {f: x for f, x in track.fields.items() if f in named or f not in extra}
    poses = np.stack([track.fields.get(p, np.full(len(track.order), np.nan)) for p in paths], 1)
    [rows] = np.nonzero(np.isfinite(poses).all(1))
    if len(rows) < 3:
        return track._replace(fields=fields)
    known = poses[rows]
    flips = np.cumsum(np.r_[False, (known[1:, 3:] * known[:-1, 3:]).sum(1) < 0]) % 2
    known[:, 3:] *= 1 - 2 * flips[:, None]
    found = dict(zip(TRUE_POSE, known.T, strict=True)) if asked & {*TRUE_POSE} else {}
    units = {}
    if not any(np.nan_to_num(fields[axis]).any() for axis in AXES if axis in fields):
        times_s = (times_of(track, stamps_advance(track)) - track.receive_ns[0])[rows] / 1e9
        wanted = asked | {*(("linear.x", "linear.y", "angular.z") if _is_flat(known) else AXES)}
        twists = zip(AXES, _twists(times_s, known).T, strict=True)
        found |= {axis: values for axis, values in twists if axis in wanted}
        units = {axis: TWIST_UNITS[axis.partition(".")[0]] for axis in AXES}
    for name, values in found.items():
        fields[name] = np.full(len(poses), np.nan)
        fields[name][rows] = values
    return track._replace(fields=fields, units=units)


def _is_flat(poses: Floats) -> bool:
    low, high = np.quantile(poses[:, :3], [0.01, 0.99], 0)
    tilt = np.arccos(np.quantile(rotations(poses[:, 3:])[:, 2, 2], 0.01).clip(-1, 1))
    extent = high - low
    return bool(tilt < FLAT_TILT and extent[2] < FLAT_HEIGHT * (1 + extent[:2].max()))


def _twists(times_s: Floats, poses: Floats) -> Floats:
    """By central differences. They are NaN at the ends, and across a gap."""
    step_s = max(float(np.median(np.diff(times_s))), 1e-6)
    half = max(round(SPAN_S / step_s / 2), 1)
    twists = np.full((len(poses), 6), np.nan)
    spans_s = (times_s[2 * half :] - times_s[: -2 * half])[:, None]
    even = (spans_s > half * step_s / 2) & (spans_s < (2 * half + GAP_PERIODS) * step_s)
    moves = moves_between(poses[: -2 * half], poses[2 * half :])
    twists[half:-half] = moves / np.where(even, spans_s, np.nan)
    return twists
