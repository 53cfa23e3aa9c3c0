"""Turns a camera's frames, in order, into readings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.encoder.familiarity import FROZEN
from psm_ros.models.cameras.encoder.step import Encoder
from psm_ros.models.cameras.projection import Projection

Camera = Encoder | Projection
Pictures = NDArray[np.object_]  # a thumbnail or None for each step of an episode

BATCH = 16  # frames


class Stream:
    def __init__(self, topic: str, camera: Camera) -> None:
        self._topic = topic
        self._camera = camera
        self.reset()

    def reset(self) -> None:
        self.latest: Thumbnail | None = None
        self.fault = ""  # why the latest frame could not be used
        self._repeats = 0
        self._change = 0.0  # the last that there was

    def read(self, pictures: Sequence[Thumbnail]) -> Floats:
        """A row for each. NaN is an output that the frame does not show."""
        camera = self._camera
        try:
            for picture in pictures:
                picture.require_like(bool(camera.is_depth[0]), camera.aspect[0])
        except InputError as error:
            raise InputError(f"{self._topic} is not the camera that was fitted: {error}") from error
        codes, faults = camera.encode(pictures)
        for code, picture, fault in zip(codes, pictures, faults, strict=True):
            is_frozen = self._is_frozen(picture)
            self.fault = fault or FROZEN * is_frozen
            self.latest = picture
            if is_frozen:
                code[:] = np.nan
        return codes

    def _is_frozen(self, picture: Thumbnail) -> bool:
        """A simulated camera also repeats frames, but only once the picture has come to rest."""
        if not (self.latest and isinstance(self._camera, Encoder)):
            return False
        change = picture.changed_share(self.latest)
        self._repeats = 0 if change else self._repeats + 1
        self._change = change or self._change
        usual = self._camera.familiarity
        return bool(self._repeats > usual.most_repeats[0] and self._change > usual.settling[0])


def first_seen(pictures: Pictures) -> Integers:
    """The steps with a new frame. A slow camera's is held over the steps between."""
    before = np.append(None, pictures[:-1])  # type: ignore[call-overload]
    return np.flatnonzero(pictures.astype(bool) & (pictures != before))


def with_codes(episode: Episode, spec: Spec, cameras: dict[str, Camera]) -> Episode:
    """The episode with each camera's columns filled in from its pictures."""
    observations = episode.observations.copy()
    for topic, columns in spec.cameras.items():
        row = episode.pictures[topic]
        if len(steps := first_seen(row)):
            stream = Stream(topic, cameras[topic])
            batches = (row[steps[k : k + BATCH]].tolist() for k in range(0, len(steps), BATCH))
            codes = np.vstack([stream.read(batch) for batch in batches])
            seen = np.flatnonzero(row.astype(bool))
            observations[seen, columns] = codes[steps.searchsorted(seen, "right") - 1]
    return episode._replace(observations=observations)


def on_device(cameras: dict[str, Camera], device: str) -> dict[str, Camera]:
    """Cameras that encode on this device. A projection on a GPU can do nothing else."""
    if not device.startswith("cuda"):
        return cameras
    import torch

    def sent(array: Any) -> Any:
        return torch.tensor(array, device=torch_device(device))

    def moved(camera: Camera) -> Camera:
        if isinstance(camera, Encoder):
            return camera._replace(readers=tree.apply(sent, camera.readers))
        return camera._replace(mean=sent(camera.mean), axes=sent(camera.axes))

    return {topic: moved(camera) for topic, camera in cameras.items()}
