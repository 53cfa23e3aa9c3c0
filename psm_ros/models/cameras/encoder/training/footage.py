"""A camera's frames in order, each with what else was recorded at its time."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.spec import Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.encoder.layers import frame_of
from psm_ros.models.cameras.stream import first_seen
from psm_ros.numerics.wild import without_wild

MOST_PIXELS = 5000 * 80 * 60  # in all the frames that are learned from


class Footage(NamedTuple):
    """Each table has a row for each frame, and standardised columns."""

    pictures: list[Thumbnail]
    frames: Tensor  # in half precision, and divided by `unit`
    unit: float
    stride: int  # one of so many frames is here
    targets: Floats
    sensors: Floats  # those that are bounded
    commands: Floats
    runs: Integers  # the episode
    validation: NDArray[np.bool_]  # true for frames not to learn from

    def rows(self, validation: bool) -> Tensor:
        return torch.tensor(
            np.flatnonzero(self.validation == validation), device=self.frames.device
        )


def footage_of(
    episodes: list[Episode],
    spec: Spec,
    topic: str,
    validation: NDArray[np.bool_],
    device: torch.device,
) -> Footage:
    """`validation` has an entry for each step of all the episodes."""
    every = np.concatenate([episode.pictures[topic] for episode in episodes])
    steps = first_seen(every)
    first = every[steps[0]]
    stride = -(-len(steps) * first.values().size // MOST_PIXELS)
    steps = steps[::stride]
    pictures = every[steps].tolist()
    unit = 1.0
    if first.is_depth:
        depths = np.array([picture.planes() for picture in pictures[:: len(pictures) // 50 + 1]])
        unit = float(np.median(depths[depths > 0])) if depths.any() else 1.0
    frames = np.array([frame_of(picture, unit).astype(np.float16) for picture in pictures])
    bounded = [column for column in spec.plain_columns if column not in spec.unbounded_columns]
    tables = (
        [e.actions[:, :0] if e.targets is None else e.targets for e in episodes],
        [episode.observations[:, bounded] for episode in episodes],
        [episode.actions for episode in episodes],
    )
    targets, sensors, commands = (standardised(without_wild(np.vstack(x))[steps]) for x in tables)
    runs = np.repeat(range(len(episodes)), [episode.steps for episode in episodes])[steps]
    held = torch.from_numpy(frames).to(device)
    return Footage(
        pictures, held, unit, stride, targets, sensors, commands, runs, validation[steps]
    )


def standardised(table: Floats) -> Floats:
    """Without the columns that never change."""
    table = table[:, np.fmax.reduce(table, initial=-np.inf) > np.fmin.reduce(table, initial=np.inf)]
    return (table - np.nanmean(table, 0)) / np.nanstd(table, 0)
