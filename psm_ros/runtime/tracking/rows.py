"""Reads the table in a message that has names and a flat array, as plans and goals do."""

from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, unknown

MAX_ROWS = 100_000


def columns_of(names: Sequence[str], known: list[str], noun: str) -> list[int]:
    """The index in `known` of each name in a message, whose leading slash is optional."""
    names = ["/" + name.lstrip("/") for name in names]
    for name in names:
        if name not in known:
            raise InputError(unknown(noun, name, known))
    return [known.index(name) for name in names]


def as_rows(values: Sequence[float], columns: list[int], column_noun: str, noun: str) -> Floats:
    """A message's flat array as a finite table. The nouns are for the errors."""
    width = len(set(columns))
    if not width or width < len(columns) or len(values) % width:
        raise InputError(f"{len(values)} values do not make whole rows of {width} {column_noun}")
    if len(values) > MAX_ROWS * width:
        raise InputError(f"more than the limit of {MAX_ROWS} rows")
    if not np.isfinite(values).all():
        raise InputError(f"the {noun} hold NaN or infinity")
    return np.array(values, float).reshape(-1, width)
