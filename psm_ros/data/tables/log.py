"""What the reader of any format gives: named columns of numbers, and a time for each row."""

from typing import NamedTuple

from psm_ros.core.episode import Floats


class Clock(NamedTuple):
    name: str
    times: Floats
    unit_ns: float | None  # None if neither the file nor the size of the times says


class Log(NamedTuple):
    place: str  # for messages
    clock: Clock | None
    columns: dict[str, Floats]  # NaN for an empty cell
    units: dict[str, str]  # of the columns that state one
    flaws: dict[str, str]  # why a column of numbers cannot be used
    left_out: dict[str, str]  # why a column is not among them
    topic: str = ""  # if it is one of several in a run
