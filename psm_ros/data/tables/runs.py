"""Decides which CSV files are one run, saved as a file for each topic."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from re import findall, sub
from typing import NamedTuple

import numpy as np

from psm_ros.core.errors import InputError
from psm_ros.data.messages import names
from psm_ros.data.tables.lerobot import INFO
from psm_ros.data.tables.times import may_be_time, times_ns

CSV_SUFFIXES = (".csv", ".tsv")
ULOG_SUFFIXES = (".ulg", ".ulog")
WALL_TIME_NS = 10**18  # a later time is since 1970


class Run(NamedTuple):
    """CSV files that were recorded together."""

    files: tuple[Path, ...]

    def __str__(self) -> str:
        return f"{self.files[0]} with {len(self.files) - 1} more"

    def resolve(self) -> "Run":
        return Run(tuple(file.absolute() for file in self.files))

    @property
    def topics(self) -> list[str]:
        """The files' names, less what names the run."""
        stems = _own_words(self.files, lambda word: names.is_command(word) or names.is_motion(word))
        return ["/" + sub(r"(?<!actuator_controls)_0$", "", "_".join(stem)) for stem in stems]


type Place = Path | Run
"""Where a recording is."""


def is_csv(path: Path) -> bool:
    return path.suffix.lower() in CSV_SUFFIXES and not path.is_dir()


def is_table(place: Place) -> bool:
    if isinstance(place, Run):
        return True
    return is_csv(place) or place.suffix.lower() in ULOG_SUFFIXES or (place / INFO).is_file()


def size_in_bytes(place: Place) -> int:
    files = place.files if isinstance(place, Run) else [place, *place.glob("data/**/*.parquet")]
    return sum(file.stat().st_size for file in files if file.is_file())


def recordings_in(paths: Sequence[Path]) -> list[Place]:
    """Each recording once: named twice, it would be on both sides of the held-out split."""
    paths = [file for path in paths for file in _logs_in(path) or [path]]
    paths = list({path.resolve(): path for path in paths}.values())
    run_of: dict[Path, Place] = {}
    for files in _grouped(filter(is_csv, paths), lambda file: file.absolute().parent):
        for run in _runs(files) if files[1:] else ():
            run_of |= dict.fromkeys(run, Run(tuple(run))) if run[1:] else {}
    return list(dict.fromkeys(run_of.get(path, path) for path in paths))


def _logs_in(folder: Path) -> list[Path]:
    """The logs in a folder that holds no bag."""
    files = sorted(folder.glob("[!.]*")) if not is_table(folder) else []
    if any(file.suffix in (".mcap", ".db3", ".bag", ".zstd") for file in files):
        return []
    return list(filter(is_table, files))


def _runs(files: list[Path]) -> list[list[Path]]:
    """Files are one run if they were recorded at once, or else if they hold other columns."""
    from psm_ros.data.tables.csv_file import column_names  # pandas is slow to import

    columns = {
        file: frozenset(name for name in column_names(file) if name and not may_be_time(name))
        for file in files
    }
    first = columns[files[0]]
    alike = all(2 * len(first & own) >= min(len(first), len(own)) for own in columns.values())
    numbered = len({sub(r"\d+", "", file.stem) for file in files}) == 1
    if alike and (numbered or any(map(names.is_command_column, first))):
        return []
    if spans := _wall_spans(files):
        return _overlapping(spans)
    if alike:
        return []
    kinds = _grouped(files, columns.__getitem__)
    if min(map(len, kinds)) == 1:
        return [files]
    # Such as a_speed.csv, a_cmd.csv, b_speed.csv and b_cmd.csv.
    keys = {f: tuple(key) for kind in kinds for f, key in zip(kind, _own_words(kind), strict=True)}
    runs = _grouped(files, keys.__getitem__)
    if any(len(run) != len(kinds) for run in runs):
        raise InputError(
            f"{kinds[0][0]} and {kinds[1][0]} hold different columns, and it is not clear which "
            "files were recorded together; put each run's files in a folder of their own"
        )
    return runs


def _wall_spans(files: list[Path]) -> dict[Path, tuple[float, float]]:
    """Each file's first and last time, if all count from 1970."""
    from psm_ros.data.tables.csv_file import read_csv

    spans = {}
    for file in files:
        log = read_csv(file)
        if not log.clock or len(log.clock.times) < 2:
            return {}
        start_ns, stop_ns = np.quantile(times_ns([log], 0, [])[0], [0.01, 0.99])
        if start_ns < WALL_TIME_NS:
            return {}
        spans[file] = start_ns, stop_ns
    return spans


def _overlapping(spans: dict[Path, tuple[float, float]]) -> list[list[Path]]:
    runs: list[list[Path]] = []
    end_ns = 0.0
    for file in sorted(spans, key=spans.__getitem__):
        if spans[file][0] > end_ns:
            runs.append([])
        runs[-1].append(file)
        end_ns = max(end_ns, spans[file][1])
    return [sorted(run) for run in runs]


def _grouped(files: Iterable[Path], key: Callable[[Path], object]) -> list[list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())


def _own_words(
    files: Sequence[Path], keep: Callable[[str], bool] = lambda word: False
) -> list[list[str]]:
    """The words of each name, less those that all the names start or end with."""
    stems = [findall(r"[^\W_]+", file.stem) or ["log"] for file in files]
    for _ in ("start", "end"):
        while all(stem[1:] and stem[0] == stems[0][0] for stem in stems) and not keep(stems[0][0]):
            stems = [stem[1:] for stem in stems]
        stems = [stem[::-1] for stem in stems]
    return stems
