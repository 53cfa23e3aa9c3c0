"""Unbroken runs of steps, and the checks on arrays that users pass in."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psm_ros.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Recordings = ArrayLike | Sequence[ArrayLike]

MAX_CHANNELS = 256


class Episode(NamedTuple):
    """Action t is in force during step t; observation t is measured at its end. NaN is missing."""

    observations: Floats
    actions: Floats
    targets: Floats | None = None  # measured in training only
    pictures: Mapping[str, NDArray[np.object_]] = {}  # by camera, each step's thumbnail or None

    @property
    def steps(self) -> int:
        return len(self.observations)

    def cut(self, start: int, stop: int) -> "Episode":
        targets = None if self.targets is None else self.targets[start:stop]
        pictures = {topic: row[start:stop] for topic, row in self.pictures.items()}
        return Episode(self.observations[start:stop], self.actions[start:stop], targets, pictures)


def as_floats(values: Any, name: str) -> Floats:
    """A contiguous float64 copy."""
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a regular array of numbers: {error}") from error


def as_vector(values: ArrayLike, size: int, name: str) -> Floats:
    return shaped(values, (size,), name)


def shaped(values: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    array = as_floats(values, name)
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def as_episodes(
    observations: Recordings, actions: Recordings | None, targets: Recordings | None = None
) -> list[Episode]:
    """One (T, d) array, or a list of them, as episodes. Arrays are not copied: see `cleaned`."""
    readings = _tables(observations, "observations")
    commands = _tables_matching(readings, actions, "actions")
    truths = _tables_matching(readings, targets, "targets")
    width = readings[0].shape[1]
    if width == 0:
        raise InputError("observations have no channels")
    channels = width + commands[0].shape[1] + truths[0].shape[1]
    if channels > MAX_CHANNELS:
        raise InputError(
            f"{channels} channels is past the limit of {MAX_CHANNELS}; arrays are (steps, channels)"
        )
    rows = zip(readings, commands, truths, strict=True)
    return [Episode(o, a, y if y.shape[1] else None) for o, a, y in rows]


def cleaned(episode: Episode) -> Episode:
    """A float64 copy, in which infinities are missing too."""
    tables: Any = [x if x is None else np.array(x, np.float64, order="C") for x in episode[:3]]
    for table in tables:
        if table is not None:
            table[np.isinf(table)] = np.nan
    return Episode(tables[0], tables[1], tables[2], episode.pictures)


def _numeric(values: Any, name: str) -> Floats:
    """An array of numbers is not copied, as it may be larger than memory."""
    is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    return values if is_numeric else as_floats(values, name)


def _tables_matching(readings: list[Floats], values: Recordings | None, name: str) -> list[Floats]:
    tables = [o[:, :0] for o in readings] if values is None else _tables(values, name)
    if len(tables) != len(readings):
        raise InputError(f"{len(readings)} recordings of observations, but {len(tables)} of {name}")
    for index, (o, table) in enumerate(zip(readings, tables, strict=True)):
        if len(o) != len(table):
            raise InputError(f"recording {index} has {len(o)} observations but {len(table)} {name}")
    return tables


def _tables(values: Any, name: str) -> list[Floats]:
    several = isinstance(values, list | tuple) and values and _numeric(values[0], name).ndim == 2
    parts = values if several or getattr(values, "ndim", 0) == 3 else [values]
    tables = [_numeric(part, name) for part in parts]
    if not tables:
        raise InputError(f"{name} hold no recordings")
    for index, table in enumerate(tables):
        if table.ndim != 2:
            raise InputError(
                f"{name} must have shape (steps, channels), not {table.shape}; "
                "for one channel use x[:, None]"
            )
        if table.shape[1] != tables[0].shape[1]:
            raise InputError(
                f"{name} of recording {index} have {table.shape[1]} channels, "
                f"but those of recording 0 have {tables[0].shape[1]}"
            )
    return tables
