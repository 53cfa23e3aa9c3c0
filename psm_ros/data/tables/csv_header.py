"""Finds the line of names in a CSV log, below any title."""

import csv
import re
from itertools import islice
from typing import NamedTuple, TextIO

from psm_ros.core.errors import InputError
from psm_ros.data.tables.times import is_time, may_be_time

MAX_TITLE_LINES = 100
MAX_LINE = 2**20  # characters
MAX_COLUMNS = 4096
SPACE = " "
_NUMBER = re.compile(r"[-+.\[(]*\d")


class Header(NamedTuple):
    line: int  # counted from 1
    delimiter: str
    decimal: str
    names: list[str]


def is_number(cell: str) -> bool:
    """Whether it starts as a number or a date does."""
    return bool(_NUMBER.match(cell.strip()))


def find_header(file: TextIO) -> Header:
    """The line with a time column and the most names. A title line has fewer."""
    lines = list(islice(iter(lambda: file.readline(MAX_LINE), ""), MAX_TITLE_LINES))
    if any(len(line) == MAX_LINE for line in lines):
        raise InputError(f"a line is longer than the limit of {MAX_LINE} characters")
    rows = [line for line in lines if line.strip() and line[0] != "#"][-3:]
    found = []
    for delimiter in [mark for mark in ",;\t" if all(mark in row for row in rows)] or ",;\t ":
        for number, line in enumerate(lines, 1):
            names = [cell.strip() for cell in _cells(line, delimiter)]
            words = [name for name in names if name and not is_number(name)]
            timed = any(map(is_time, words)) + any(map(may_be_time, words))
            if 2 * len(words) > len(names) or (timed and len(words) > 1):
                fits = len(_cells(rows[0], delimiter)) > 1 if rows else False
                found.append(((fits, timed, len(words), -number), number, delimiter, names))
    if not found:
        raise InputError("it has no line of names; add one, such as 'time,speed,cmd_speed'")
    _, number, delimiter, names = max(found)
    while not names[-1]:
        names.pop()
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{len(names)} columns is past the limit of {MAX_COLUMNS}")
    commas = delimiter != "," and any(re.search(r"\d,\d", row) for row in rows)
    return Header(number, delimiter, "," if commas else ".", names)


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.strip().lstrip("#% ") if delimiter == SPACE else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
