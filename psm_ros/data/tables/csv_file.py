"""Reads a CSV log with pandas: a line of names, and rows of numbers below it."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import TextIO

import pandas as pd

from psm_ros.core.errors import InputError
from psm_ros.data.tables.cells import MISSING, Cells
from psm_ros.data.tables.csv_header import MAX_COLUMNS, SPACE, Header, find_header, is_number
from psm_ros.data.tables.log import Log
from psm_ros.data.tables.times import find_clock

BLOCK_CELLS = 2_000_000
_UNIT = re.compile(r".*\w\s*[(\[]([^\d()\[\]][^()\[\]]*)[)\]]")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[TextIO, Header]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file, find_header(file)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except (InputError, csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path}: {error}") from error


def column_names(path: Path) -> list[str]:
    with _opened(path) as (_, header):
        return header.names


def read_csv(path: Path) -> Log:
    with _opened(path) as (file, header):
        cells = {k: Cells(name, header.decimal) for k, name in enumerate(header.names) if name}
        units = {name: match[1] for name in header.names if (match := _UNIT.fullmatch(name))}
        for number, block in enumerate(_blocks(file, header)):
            first = block.iloc[0].dropna().astype(str)
            if not number and not any(map(is_number, first)):  # a row of units
                units |= {cells[k].name: first[k].strip("()[] ") for k in cells if k in first}
                block = block[1:]
            for index, column in cells.items():
                column.add(block[index])
        return _log(path, list(cells.values()), units)


def _below_header(file: TextIO, header: Header) -> TextIO:
    file.seek(0)
    next(islice(iter(file.readline, ""), header.line, header.line), None)
    return file


def _blocks(file: TextIO, header: Header) -> Iterator[pd.DataFrame]:
    """The rows of data, by line number."""
    width, skipped = _check_lengths(file, header)
    reader = pd.read_csv(
        _below_header(file, header),
        sep=r"\s+" if header.delimiter == SPACE else header.delimiter,
        decimal=header.decimal,
        names=range(width),
        index_col=False,
        na_values=MISSING,
        skipinitialspace=True,
        skip_blank_lines=False,
        chunksize=BLOCK_CELLS // width,
        low_memory=False,
    )
    for block in reader:
        data = block.notna().any(axis=1) & ~block.index.isin(skipped)
        if block[0].dtype.kind not in "biuf":
            data &= ~block[0].map(lambda cell: _is_remark(str(cell), header))
        block.index += header.line + 1
        if data.any():
            yield block if data.all() else block[data.to_numpy()]


def _is_remark(first_cell: str, header: Header) -> bool:
    """A comment, or the names again where logs were joined."""
    cell = first_cell.strip("\ufeff ")
    return cell == "#" or cell.startswith("# ") or (bool(cell) and cell == header.names[0])


def _check_lengths(file: TextIO, header: Header) -> tuple[int, list[int]]:
    """The most cells in a row, and the rows to skip. pandas would pad a short row in silence."""
    count = len(header.names)
    delimiters = set(map(str.count, _below_header(file, header), repeat(header.delimiter)))
    if delimiters <= {count - 1}:
        return count, []
    lines = _below_header(file, header)
    rows = csv.reader(
        map(str.strip, lines) if header.delimiter == SPACE else lines,
        delimiter=header.delimiter,
        skipinitialspace=True,
    )
    width = count
    skipped = []
    fault = ""
    for index, cells in enumerate(rows):
        width = max(width, len(cells))
        if not "".join(cells).strip() or _is_remark(cells[0], header):
            skipped.append(index)
            continue
        if fault:  # a short last line only shows that the logger was stopped
            raise InputError(fault)
        if len(cells) < count or "".join(cells[count:]).strip():
            line = header.line + rows.line_num
            fault = f"line {line} has {len(cells)} cells, but there are {count} names"
            skipped.append(index)
            if len(cells) > count:
                raise InputError(fault)
    if width > 2 * MAX_COLUMNS:
        raise InputError(f"a row of {width} cells is past the limit of {MAX_COLUMNS} columns")
    return width, skipped


def _log(path: Path, cells: list[Cells], units: dict[str, str]) -> Log:
    numeric = [column for column in cells if not column.left_out]
    points = any("." in column.marks for column in numeric)
    columns = {}
    flaws = {}
    for column in numeric:
        flaw = column.flaw
        if points and "," in column.marks and not flaw:
            flaw = f"the numbers have both points and commas, as in '{column.name}'"
        for name, values in column.take().items():
            flaws[name] = f"two columns are named '{name}'" if name in columns else flaw
            columns[name] = values
    units |= {column.name: "ns" for column in numeric if column.has_dates}
    clock = find_clock(columns, units, {column.name: column.first_gap for column in cells})
    left_out = {column.name: column.left_out for column in cells if column.left_out}
    return Log(str(path), clock, columns, units, flaws, left_out)
