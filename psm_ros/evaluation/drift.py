"""How far odometry drifts from a true pose, for each metre travelled."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.models.cameras.stream import with_codes
from psm_ros.models.model import Model
from psm_ros.models.odometry.odometer import Odometer
from psm_ros.numerics.rigid import Pose, poses_along, rotations
from psm_ros.numerics.units import fill_forward
from psm_ros.numerics.wild import without_wild

LONGEST_STRETCH_M = 10.0
LEAST_PATH_M = 0.2
STRIDE_S = 0.25  # between the positions that a path's length is measured from, so noise adds little


class Track(NamedTuple):
    positions: Floats  # (steps, 3)
    rotations: Floats  # (steps, 3, 3)

    @classmethod
    def of(cls, poses: list[Pose]) -> "Track":
        return cls(*map(np.array, zip(*poses, strict=True)))

    def at(self, rows: np.ndarray) -> "Track":
        return Track(self.positions[rows], self.rotations[rows])

    def seen_from(self, starts: np.ndarray, ends: np.ndarray) -> Floats:
        """Each end's position, in the frame of its start."""
        shifts = self.positions[ends] - self.positions[starts]
        return np.einsum("nji,nj->ni", self.rotations[starts], shifts)


class Drift(NamedTuple):
    """Each dict has `model`, and `readings` if a twist is read and can be integrated as it is."""

    shares: dict[str, float]  # the mean error at the end of a stretch, over its length
    stretch_m: float
    paths: dict[str, Floats]  # of the longest episode, with `truth`, all from one start


def drift_of(model: Model, episodes: list[Episode], poses: list[Floats]) -> Drift | None:
    """`poses` are each episode's true positions and quaternions, or NaN. None without motion."""
    period_s = model.require_spec().period_s
    runs = []
    for episode, truth in zip(episodes, poses, strict=True):
        [rows] = np.nonzero(~np.isnan(truth).any(1))
        rows = rows[rows >= model.window][:: max(round(STRIDE_S / period_s), 1)]
        if len(rows) > 1:
            tracks = {name: track.at(rows) for name, track in _tracks(model, episode).items()}
            runs.append({"truth": Track(truth[rows, :3], rotations(truth[rows, 3:]))} | tracks)
    longest = max(runs, key=lambda run: travelled(run["truth"].positions)[-1], default=None)
    if not longest or (length_m := travelled(longest["truth"].positions)[-1]) < LEAST_PATH_M:
        return None
    stretch_m = float(f"{min(length_m / 3, LONGEST_STRETCH_M):.1g}")
    shares = {
        name: float(
            np.concatenate([errors(run[name], run["truth"], stretch_m) for run in runs]).mean()
        )
        for name in longest
        if name != "truth"
    }
    every = np.arange(len(longest["truth"].positions))
    return Drift(shares, stretch_m, {n: t.seen_from(0 * every, every) for n, t in longest.items()})


def travelled(positions: Floats) -> Floats:
    return np.append(0, np.linalg.norm(np.diff(positions, axis=0), axis=1).cumsum())


def errors(found: Track, truth: Track, stretch_m: float) -> Floats:
    """From each start: the error of the position after this far, over that distance."""
    distance = travelled(truth.positions)
    ends = distance.searchsorted(distance + stretch_m)
    [starts] = np.nonzero(ends < len(distance))
    ends = ends[starts]
    misses = found.seen_from(starts, ends) - truth.seen_from(starts, ends)
    return np.linalg.norm(misses, axis=1) / (distance[ends] - distance[starts])


def integrated(twists: Floats, period_s: float) -> Track:
    return Track.of(poses_along(Pose(), twists, period_s))


def _tracks(model: Model, episode: Episode) -> dict[str, Track]:
    spec = model.require_spec()
    live = model.filter()
    odometer = Odometer(model)
    poses = []
    encoded = with_codes(episode, spec, model.cameras)
    for action, observation in zip(encoded.actions, encoded.observations, strict=True):
        live.update(action, observation)
        odometer.update(live)
        poses.append(odometer.pose)
    tracks = {"model": Track.of(poses)}
    if plain := odometer.source.of(spec.model_copy(update={"targets": []})):
        twists = fill_forward(without_wild(episode.observations)) @ plain.picker(spec)[0]
        tracks["readings"] = integrated(twists, spec.period_s)
    return tracks
