"""Keeps episodes in scratch files, of which any stretch can be read without the rest."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.thumbnail import Thumbnail

_NO_FRAME = Thumbnail(np.zeros((1, 1), np.uint8), False, 1.0)  # for a camera that showed none


class Cached(NamedTuple):
    path: Path
    steps: int
    layout: np.dtype[np.void]  # of one step
    cameras: dict[str, tuple[bool, float]]  # each one's is_depth and aspect

    def cut(self, start: int, stop: int) -> Episode:
        offset = start * self.layout.itemsize
        try:
            rows = np.fromfile(self.path, self.layout, stop - start, offset=offset)
        except OSError as error:
            raise InputError(f"cannot read the cache {self.path}: {error.strerror}") from error
        pictures = {}
        for topic, view in self.cameras.items():
            pairs = zip(rows[topic]["seen"], rows[topic]["pixels"], strict=True)
            found = (Thumbnail(pixels, *view) if seen else None for seen, pixels in pairs)
            pictures[topic] = np.fromiter(found, object)
        targets = rows["targets"] if rows["targets"].shape[1] else None
        return Episode(rows["observations"], rows["actions"], targets, pictures)


def cache(episode: Episode, path: Path) -> Cached:
    targets = episode.actions[:, :0] if episode.targets is None else episode.targets
    tables = {"observations": episode.observations, "actions": episode.actions, "targets": targets}
    layout: list[Any] = [(name, "f8", table.shape[1:]) for name, table in tables.items()]
    cameras = {}
    for topic, pictures in episode.pictures.items():
        deepest = max(filter(None, pictures), key=lambda p: p.pixels.itemsize, default=_NO_FRAME)
        first = next(filter(None, pictures), _NO_FRAME)
        cameras[topic] = first.is_depth, first.aspect
        layout += [(topic, [("seen", "?"), ("pixels", deepest.pixels.dtype, first.pixels.shape)])]
    rows = np.zeros(episode.steps, layout)
    for name, table in tables.items():
        rows[name] = table
    for topic, pictures in episode.pictures.items():
        pixels = rows[topic]["pixels"]
        rows[topic]["seen"] = pictures.astype(bool)
        for step in np.flatnonzero(rows[topic]["seen"]):
            pixels[step] = pictures[step].pixels
            if pictures[step].pixels.itemsize < pixels.itemsize:
                pixels[step] *= 257  # takes 8 bits of brightness to 16
    try:
        path.write_bytes(rows.tobytes())
    except OSError as error:
        raise InputError(f"cannot write the cache {path}: {error.strerror}") from error
    return Cached(path, episode.steps, rows.dtype, cameras)
