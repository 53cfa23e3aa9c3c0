"""A camera's frames as a few numbers, and back (thesis 6.5.2)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.core.shapes import Shapes
from psm_ros.core.spec import Sensor, Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.numerics.ops import Array

Singles = NDArray[np.float32]
BATCH = 512  # frames


class Projection(NamedTuple):
    """frame = mean + code · axes + detail. The filter predicts the code, and the detail fades."""

    mean: Singles  # (pixels,)
    axes: Singles  # (components, pixels), orthonormal or zero
    persistence: Floats  # the share of the detail that is left after each step, (horizon,)
    variance: Floats  # of training frames, summed over pixels, (1,)
    is_depth: NDArray[np.bool_]  # (1,)
    aspect: Floats  # (1,)

    def centred(self, pictures: Sequence[Thumbnail]) -> Singles:
        """A row for each. A pixel of unknown depth counts as its mean."""
        return np.nan_to_num(np.array([p.values() for p in pictures]) - self.mean, copy=False)

    def encode(self, pictures: Sequence[Thumbnail]) -> Singles:
        """A row for each. The mean and the axes may be tensors: see `on_device`."""
        for picture in pictures:
            picture.require_like(bool(self.is_depth[0]), self.aspect[0])
        if isinstance(self.axes, np.ndarray):
            return self.centred(pictures) @ self.axes.T
        pixels = self.axes.new_tensor(np.array([p.values() for p in pictures]))
        return ((pixels - self.mean).nan_to_num(0) @ self.axes.T).cpu().numpy()

    def split(self, pictures: Sequence[Thumbnail]) -> tuple[Singles, Singles]:
        """The codes and the details."""
        centred = self.centred(pictures)
        codes = centred @ self.axes.T
        return codes, centred - codes @ self.axes

    def imagine(self, code: Floats, last: Thumbnail, steps: int) -> Singles:
        """The frame `steps` after `last`, given its code, in the units of `Thumbnail.values`."""
        horizon = len(self.persistence)
        left = self.persistence[min(steps, horizon) - 1] ** max(steps / horizon, 1)
        pixels = self.mean + code @ self.axes + left * self.split([last])[1][0]
        largest = None if self.is_depth[0] else 1
        return pixels.clip(0, largest).astype("f4").reshape(last.pixels.shape)

    def check_shapes(self, shapes: Shapes, sensor: Sensor) -> None:
        pixels = math.prod(sensor.frame_size or (0,))
        shapes.require(mean=(pixels,), axes=(sensor.components, pixels), persistence=("horizon",))
        shapes.vectors(1, "variance", "is_depth", "aspect")


def with_codes(episode: Episode, spec: Spec, cameras: dict[str, Projection]) -> Episode:
    """The episode with each camera's columns filled in from its pictures."""
    observations = episode.observations.copy()
    for topic, columns in spec.cameras.items():
        row = episode.pictures[topic]
        seen = np.flatnonzero([picture is not None for picture in row])
        if not len(seen):
            continue
        for steps in np.array_split(seen, math.ceil(len(seen) / BATCH)):
            observations[steps, columns] = encode(cameras, topic, row[steps].tolist())
    return episode._replace(observations=observations)


def encode(cameras: dict[str, Projection], topic: str, pictures: Sequence[Thumbnail]) -> Singles:
    try:
        return cameras[topic].encode(pictures)
    except InputError as error:
        raise InputError(f"{topic} is not the camera that was fitted: {error}") from error


def on_device(cameras: dict[str, Projection], device: str) -> dict[str, Projection]:
    """Projections that encode on this device. Those on a GPU can do nothing else."""
    if not device.startswith("cuda"):
        return cameras
    import torch

    def sent(array: Singles) -> Array:
        return torch.tensor(array, device=torch_device(device))

    return {topic: p._replace(mean=sent(p.mean), axes=sent(p.axes)) for topic, p in cameras.items()}
