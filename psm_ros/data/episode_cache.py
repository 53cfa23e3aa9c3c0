"""Episodes in scratch files, of which any stretch can be read without the rest."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.thumbnail import HEIGHT, WIDTH, Thumbnail


class Cached(NamedTuple):
    path: Path
    steps: int
    widths: tuple[int, int, int]  # of observations, actions and targets
    cameras: dict[str, tuple[str, bool, float]]  # the type of a pixel, is_depth, and the aspect

    def cut(self, start: int, stop: int) -> Episode:
        layout = _layout(self)
        try:
            rows = np.fromfile(self.path, layout, stop - start, offset=start * layout.itemsize)
        except OSError as error:
            raise InputError(f"cannot read the cache {self.path}: {error.strerror}") from error
        pictures = {}
        for index, (topic, (_, *form)) in enumerate(self.cameras.items()):
            pairs = zip(rows[f"seen{index}"], rows[f"pixels{index}"], strict=True)
            found = (Thumbnail(pixels, *form) if seen else None for seen, pixels in pairs)  # type: ignore[arg-type]
            pictures[topic] = np.fromiter(found, object)
        return Episode(rows["o"], rows["a"], rows["y"] if self.widths[2] else None, pictures)


def cache(episode: Episode, path: Path) -> Cached:
    targets = episode.actions[:, :0] if episode.targets is None else episode.targets
    tables, cameras = (episode.observations, episode.actions, targets), {}
    for topic, row in episode.pictures.items():
        first = next(filter(None, row), Thumbnail(np.zeros(0, np.uint8), False, 1.0))
        wide = any(picture.pixels.itemsize > 1 for picture in row if picture)
        cameras[topic] = "u2" if wide else "u1", first.is_depth, first.aspect
    d_o, d_a, d_t = (table.shape[1] for table in tables)
    cached = Cached(path, episode.steps, (d_o, d_a, d_t), cameras)
    rows = np.zeros(episode.steps, _layout(cached))
    rows["o"], rows["a"], rows["y"] = tables
    for index, row in enumerate(episode.pictures.values()):
        seen, pixels = rows[f"seen{index}"], rows[f"pixels{index}"]
        for step, picture in enumerate(row):
            if picture:  # 257 takes 8 bits of brightness to 16
                seen[step], pixels[step] = True, picture.pixels
                pixels[step] *= 257 if picture.pixels.itemsize < pixels.itemsize else 1
    try:
        path.write_bytes(rows.tobytes())
    except OSError as error:
        raise InputError(f"cannot write the cache {path}: {error.strerror}") from error
    return cached


def _layout(cached: Cached) -> np.dtype[np.void]:
    fields = [(name, "f8", (width,)) for name, width in zip("oay", cached.widths, strict=True)]
    for index, (kind, *_) in enumerate(cached.cameras.values()):
        fields += [(f"seen{index}", "?", ()), (f"pixels{index}", kind, (HEIGHT, WIDTH))]  # type: ignore[list-item]
    return np.dtype(fields)
