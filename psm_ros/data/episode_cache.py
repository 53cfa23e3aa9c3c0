"""Keeps episodes in scratch files, of which any stretch can be read without the rest."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.thumbnail import Thumbnail

_NO_FRAME = Thumbnail.blank((1, 1), False)  # for a camera that showed none


class Table(NamedTuple):
    path: Path
    layout: np.dtype[Any]  # of one row

    @classmethod
    def written(cls, path: Path, rows: NDArray[Any]) -> "Table":
        try:
            path.write_bytes(rows.tobytes())
        except OSError as error:
            raise InputError(f"cannot write the cache {path}: {error.strerror}") from error
        return cls(path, np.dtype((rows.dtype, rows.shape[1:])))

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        offset = start * self.layout.itemsize
        try:
            return np.fromfile(self.path, self.layout, stop - start, offset=offset)
        except OSError as error:
            raise InputError(f"cannot read the cache {self.path}: {error.strerror}") from error


class Cached(NamedTuple):
    """A step holds the number of its frame, or -1, as many steps may share one."""

    table: Table
    steps: int
    cameras: dict[str, tuple[Table, bool, float]]  # each one's frames, is_depth and aspect

    def cut(self, start: int, stop: int) -> Episode:
        rows = self.table.rows(start, stop)
        pictures = {}
        for topic, (frames, *view) in self.cameras.items():
            numbers = rows[topic]
            end = numbers.max(initial=-1) + 1
            first = numbers[numbers >= 0].min(initial=end)
            found = [Thumbnail(pixels, *view) for pixels in frames.rows(first, end)]  # type: ignore[arg-type]
            pictures[topic] = np.array([*found, None])[np.maximum(numbers - first, -1)]
        targets = rows["targets"] if rows["targets"].shape[1] else None
        return Episode(rows["observations"], rows["actions"], targets, pictures)


def cache(episode: Episode, path: Path) -> Cached:
    targets = episode.actions[:, :0] if episode.targets is None else episode.targets
    tables = {"observations": episode.observations, "actions": episode.actions, "targets": targets}
    cameras = {}
    for index, (topic, pictures) in enumerate(episode.pictures.items()):
        distinct = list(dict.fromkeys(filter(None, pictures))) or [_NO_FRAME]
        numbers = {picture: number for number, picture in enumerate(distinct)}
        tables[topic] = np.array([numbers.get(picture, -1) for picture in pictures])
        frames = Table.written(path.with_name(f"{path.name}-camera-{index}"), _stacked(distinct))
        cameras[topic] = frames, distinct[0].is_depth, distinct[0].aspect
    rows = np.zeros(episode.steps, [(name, x.dtype, x.shape[1:]) for name, x in tables.items()])
    for name, table in tables.items():
        rows[name] = table
    return Cached(Table.written(path, rows), episode.steps, cameras)


def _stacked(pictures: list[Thumbnail]) -> NDArray[Any]:
    pixels = np.array([picture.pixels for picture in pictures])
    if pixels.itemsize > 1:
        pixels[[picture.pixels.itemsize == 1 for picture in pictures]] *= 257  # 8 bits to 16
    return pixels
