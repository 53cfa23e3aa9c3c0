"""From the cells of one CSV column to numbers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Floats

_WORDS = dict.fromkeys(("", "-", "na", "n/a", "#n/a", "null", "none"), math.nan)
_WORDS |= {"true": 1.0, "false": 0.0}
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")


class Column:
    def __init__(self, name: str) -> None:
        self.name = name
        self.blocks: list[Floats] = []
        self._numbers = self._others = 0
        self.flaw = ""
        self.marks: set[str] = set()  # decimal points and commas

    @property
    def has_numbers(self) -> bool:
        """False for a column that is empty, or mostly text."""
        return self._numbers > self._others

    @property
    def has_text(self) -> bool:
        return not self.has_numbers and self._others > 0

    def add(self, lines: Sequence[int], cells: Sequence[str]) -> None:
        text = "".join(cells)
        self.marks |= {mark for mark in ".," if mark in text}
        try:
            values = np.array(cells, dtype=np.float64)
        except ValueError:
            values = np.array([self._value(*pair) for pair in zip(lines, cells, strict=True)])
        values[~np.isfinite(values)] = np.nan
        self._numbers += int(np.isfinite(values).sum())
        self.blocks.append(values)

    def _value(self, line: int, cell: str) -> float:
        word = cell.strip().lower()
        if word in _WORDS:
            return _WORDS[word]
        try:
            return float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            grouped = _GROUPED.fullmatch(word)
            if grouped:
                self._numbers += 1
            else:
                self._others += 1
            cause = "has a thousands separator" if grouped else "is not a number"
            self.flaw = self.flaw or f"line {line}: {cell[:40]!r} in column '{self.name}' {cause}"
            return math.nan
