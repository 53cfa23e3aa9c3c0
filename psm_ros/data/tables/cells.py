"""From the cells of one CSV column to numbers. This is for cells that pandas left as text."""

import math
import re

import numpy as np
import pandas as pd

from psm_ros.core.episode import Floats
from psm_ros.data.messages.paths import MAX_FIELDS
from psm_ros.data.tables.times import may_be_time

MISSING = ("", "-", "na", "n/a", "#n/a", "null", "none")
_WORDS = dict.fromkeys(MISSING, math.nan) | {"true": 1.0, "false": 0.0}
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
# In round brackets it needs a comma and a space, as a spreadsheet writes a negative number so.
_LIST = re.compile(r"(?:array\('\w', )?(?:\[|\((?=.*, ))([^\[\]()]*)[\])]\)?")


class Cells:
    """Takes a column in blocks, each indexed by its line numbers."""

    def __init__(self, name: str, decimal: str) -> None:
        self.name = name
        self._decimal = decimal
        self._blocks: list[Floats] = []  # each (rows, entries)
        self._numbers = 0
        self._others = 0
        self._is_list = False
        self.has_dates = False
        self.marks: set[str] = set()  # decimal points and commas
        self.flaw = ""
        self.first_gap = ""  # where it first has no number

    @property
    def left_out(self) -> str:
        """Why it is no column of numbers, or else ""."""
        return "" if self._numbers > self._others else "text" if self._others else "empty"

    def add(self, cells: pd.Series) -> None:
        if cells.dtype.kind in "biuf":
            values = np.array(cells, np.float64)[:, None]
            if self._decimal not in self.marks and (values % 1 > 0).any():
                self.marks.add(self._decimal)
        elif may_be_time(self.name) and cells.astype(str).str.contains(":").any():
            values = _dates_ns(cells)[:, None]
            self.has_dates = True
        else:
            values = self._parsed(cells)
        known = np.isfinite(values)
        values[~known] = np.nan
        self._numbers += int(known.any(1).sum())
        if not self.first_gap and not known[:, 0].all():
            self.first_gap = self._place(cells, int(known[:, 0].argmin()))
        self._blocks.append(values)

    def take(self) -> dict[str, Floats]:
        """The numbers, by name. Lists give a column for each entry."""
        blocks, self._blocks = self._blocks, []
        width = max(block.shape[1] for block in blocks)
        names = [f"{self.name}.{k}" for k in range(width)] if self._is_list else [self.name]
        return {
            name: np.concatenate([b[:, k] if k < b.shape[1] else b[:, 0] * np.nan for b in blocks])
            for k, name in enumerate(names)
        }

    def _parsed(self, cells: pd.Series) -> Floats:
        codes, texts = pd.factorize(cells)
        rows = [self._entries(str(text).strip().lower()) for text in texts]
        table = np.full((len(rows) + 1, max([1, *(len(row or ()) for row in rows)])), np.nan)
        for index, row in enumerate(rows):
            table[index, : len(row or ())] = row or ()
        [bad] = np.array([*(row is None for row in rows), False])[codes].nonzero()
        if len(bad):
            grouped = _GROUPED.fullmatch(str(cells.iloc[bad[0]]).strip())
            self._numbers += len(bad) * bool(grouped)
            self._others += len(bad) * (not grouped)
            cause = "has a thousands separator" if grouped else "is not a number"
            self.flaw = self.flaw or f"{self._place(cells, bad[0])} {cause}"
        return table[codes]

    def _entries(self, text: str) -> list[float] | None:
        """None if it is neither a number nor a list of them."""
        try:
            if listed := _LIST.fullmatch(text):
                entries = re.findall(r"[^\s,;]+", listed[1])[:MAX_FIELDS]
                numbers = [_WORDS[entry] if entry in _WORDS else float(entry) for entry in entries]
                self._is_list = True
                return numbers
            if text in _WORDS:
                return [_WORDS[text]]
            number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            return None
        self.marks.update(mark for mark in ".," if mark in text)
        return [number]

    def _place(self, cells: pd.Series, row: int) -> str:
        cell = "" if pd.isna(cells.iloc[row]) else str(cells.iloc[row])
        return f"line {cells.index[row]}: {cell[:40]!r} in column '{self.name}'"


def _dates_ns(cells: pd.Series) -> Floats:
    text = cells.astype(str).str.strip().str.replace(",", ".")
    if text.str.match(r"\d\d?:").any():  # times of day
        text = "1970-01-01T" + text.str.replace(r"^(?=\d:)", "0", regex=True)
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    return np.array((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.float64) * 1e9
