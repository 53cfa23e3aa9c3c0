"""Reads a CSV log: a line of names, one of them a time, and rows of numbers below it."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.data.csv.cells import Column
from psm_ros.data.csv.times import TimeColumn, is_time, time_column

SUFFIXES = (".csv", ".tsv")
MAX_TITLE_LINES = 100
MAX_LINE = 2**20  # characters
MAX_COLUMNS = 4096
BLOCK_CELLS = 200_000

Row = tuple[int, list[str]]
"""A line number, and the cells on that line."""


class Log(NamedTuple):
    time_ns: Integers
    columns: dict[str, Floats]  # NaN for an empty cell. Columns of text are not here
    flaws: dict[str, str]  # why a column of numbers cannot be used
    notes: list[str]


def read_log(path: Path) -> Log:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            start, delimiter, names = _header(file)
            file.seek(0)
            log = _body(_rows(file, start, delimiter, names), names)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    return log._replace(notes=[f"{path}: {note}" for note in log.notes])


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"a line is longer than the limit of {MAX_LINE} characters")
        yield line


def _header(file: TextIO) -> tuple[int, str, list[str]]:
    """The line with a time column and the most names. A title line has fewer."""
    found = []
    for number, line in enumerate(islice(_lines(file), MAX_TITLE_LINES)):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            if any(map(is_time, names)):
                words = sum(bool(name) and not name[0].isdigit() for name in names)
                found.append(((words, len(names) > 1, -number), number, delimiter, names))
    if not found:
        raise InputError(
            "found no time column; name one 'time', 'time_ms', 'timestamp' or the like"
        )
    _, number, delimiter, names = max(found)
    while not names[-1]:
        names.pop()
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{len(names)} columns is past the limit of {MAX_COLUMNS}")
    return number, delimiter, names


def _rows(file: TextIO, start: int, delimiter: str, names: list[str]) -> Iterator[Row]:
    """The rows of data, less empty ones, comments, and the repeated names of joined logs."""
    lines = islice(_lines(file), start + 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    short = ""
    for cells in reader:
        first = cells[0].strip("\ufeff ") if cells else ""
        if first.startswith("# ") or (first and first == names[0]) or not "".join(cells).strip():
            continue
        if short:  # in the last line it only shows that the logger was stopped
            raise InputError(short)
        line = start + 1 + reader.line_num
        if len(cells) < len(names) or "".join(cells[len(names) :]).strip():
            short = f"line {line} has {len(cells)} cells, but there are {len(names)} names"
            if len(cells) > len(names):
                raise InputError(short)
        else:
            yield line, cells[: len(names)]


def _body(rows: Iterator[Row], names: list[str]) -> Log:
    clock = time_column(names)
    times = TimeColumn(names[clock])
    columns = {
        index: Column(name)
        for index, name in enumerate(names)
        if name and index != clock and (name in "tT" or not is_time(name))
    }
    head = list(islice(rows, 1))
    if head and not any(cell.strip().lstrip("+-")[:1].isdigit() for cell in head[0][1]):
        times.take_unit(head.pop()[1][clock])  # a row of units
    while block := head + list(islice(rows, BLOCK_CELLS // len(names))):
        head = []
        lines, cells = zip(*block, strict=True)
        by_column = list(zip(*cells, strict=True))
        times.add(lines, by_column[clock])
        for index, column in columns.items():
            column.add(lines, by_column[index])
    time_ns, order, notes = times.finish()
    numeric = [column for column in columns.values() if column.has_numbers]
    points = any("." in column.marks for column in (times, *numeric))
    numbers = {}
    flaws = {}
    for column in numeric:
        if column.name in numbers:
            flaws[column.name] = f"two columns are named '{column.name}'"
        elif column.flaw:
            flaws[column.name] = column.flaw
        elif points and "," in column.marks:
            flaws[column.name] = f"the numbers have both points and commas, as in '{column.name}'"
        numbers[column.name] = np.concatenate(column.blocks)[order]
    if text := [f"'{column.name}'" for column in columns.values() if column.has_text]:
        notes.append(f"columns of text are left out: {', '.join(text)}.")
    return Log(time_ns, numbers, flaws, notes)
