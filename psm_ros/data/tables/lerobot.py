"""Reads the numbers in a LeRobot data set, which are Parquet files, with PyArrow."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.tables.log import Clock, Log

INFO = "meta/info.json"
_NUMERIC = ("float", "int", "uint", "bool")


def read_lerobot(folder: Path) -> Log:
    """Versions 2 and 3 differ only in how the episodes are shared among the files."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError as error:
        raise InputError(
            f"to read {folder}, install the extra 'lerobot': pip install pyarrow ({error})"
        ) from error
    files = sorted(folder.glob("data/**/*.parquet"))
    if not files:
        raise InputError(f"the LeRobot data set {folder} has no .parquet file under data/")
    try:
        features = json.loads((folder / INFO).read_bytes())["features"]
        wanted = {n: f for n, f in features.items() if f["dtype"].startswith(_NUMERIC)}
        table = pyarrow.concat_tables(parquet.read_table(f, columns=[*wanted]) for f in files)
        columns: dict[str, Floats] = {}
        for name, feature in wanted.items():
            values = table[name].combine_chunks()
            while hasattr(values.type, "value_type"):
                values = values.flatten()
            entries = np.array(values, np.float64).reshape(len(table), -1).T
            entries[np.isinf(entries)] = np.nan
            columns |= zip(_names(name, feature.get("names"), len(entries)), entries, strict=True)
        clock = Clock("timestamp", columns.pop("timestamp"), 1e9)
    except (OSError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{folder} is no whole LeRobot data set: {error!r}") from error
    others = {name: "frames or text, which are not read" for name in features if name not in wanted}
    return Log(str(folder), clock, columns, {}, {}, others)


def _names(name: str, entries: Any, count: int) -> list[str]:
    """`entries` may be a list of names, or hold one, as in {"motors": [...]}."""
    while isinstance(entries, dict | list) and len(entries) == 1 and count > 1:
        [entries] = entries.values() if isinstance(entries, dict) else entries
    named = isinstance(entries, list) and len(set(map(str, entries))) == len(entries) == count
    return (
        [f"{name}.{entry}" for entry in (entries if named else range(count))]
        if count > 1
        else [name]
    )
