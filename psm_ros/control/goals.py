"""Goals for the planner: a reference for some of the readings, as a setpoint or a timed path."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Spec
from psm_ros.data.messages.quantities import POSITION, VELOCITY, reading_quantities

MAX_ROWS = 100_000
RENEWAL_S = 0.5  # within which a goal that does not end at rest must be sent again


class Goal(NamedTuple):
    start_ns: int  # row k is for start_ns + (k + 1) periods; 0 for from now
    period_ns: int
    columns: list[int]  # of the observation
    rows: Floats
    weights: Floats  # of every reading
    uncertainty: float
    limits: Limits
    duration_s: float  # as stated, or 0

    def lifetime_s(self, spec: Spec, interfaces: Sequence[str], now_ns: int) -> float:
        """How long it lasts unless it is renewed. That is for ever only if it ends at rest."""
        if self.duration_s:
            return self.duration_s
        quantities = np.array(reading_quantities(spec))[self.columns]
        # Under position commands alone, a steady reading means a robot at rest.
        steady = (quantities == "") & (set(interfaces) == {POSITION})
        halted = (quantities == VELOCITY) & (self.rows[-1] == 0)
        if ((quantities == POSITION) | steady | halted).all():
            return math.inf
        # A path states its own duration. A stamp from another clock must not prolong that.
        wait_s = min((self.start_ns - now_ns) / 1e9, RENEWAL_S)
        path_s = wait_s + len(self.rows) * self.period_ns / 1e9
        return max(RENEWAL_S, path_s) if len(self.rows) > 1 else RENEWAL_S

    def reference(self, spec: Spec, now_ns: int, horizon: int) -> Floats:
        """A row for each step, NaN where any value will do. Beyond the path, its ends hold."""
        times = now_ns - self.start_ns + spec.period_s * 1e9 * np.arange(1, horizon + 1)
        index = (times / self.period_ns - 1).clip(0, len(self.rows) - 1)
        before = index.astype(int)
        after = np.minimum(before + 1, len(self.rows) - 1)
        share = (index % 1)[:, None]
        reference = np.full((horizon, len(self.weights)), np.nan)
        reference[:, self.columns] = (1 - share) * self.rows[before] + share * self.rows[after]
        return reference


def make_goal(
    spec: Spec,
    limits: Limits,
    start_ns: int,
    names: Sequence[str],
    values: Sequence[float],
    weights: Sequence[float] = (),
    period_s: float = 0.0,
    uncertainty: float = 1.0,
    command_min: Sequence[float] = (),
    command_max: Sequence[float] = (),
    duration_s: float = 0.0,
) -> Goal:
    """From the fields of a Goal message. Its limits can only narrow the given ones."""
    columns = columns_of(names, spec.observation_names, "reading")
    rows = as_rows(values, columns, "names", "values")
    shares = np.zeros(len(spec.observation_names))
    shares[columns] = _vector_or(np.ones(len(columns)), weights, "weights")
    in_range = all(0 <= x < 1e9 for x in (*shares, uncertainty, period_s, duration_s))
    if not (in_range and shares.any()):
        raise InputError("weights, uncertainty and times must be 0 or more, and one weight above 0")
    low = _vector_or(limits.low, command_min, "command_min")
    high = _vector_or(limits.high, command_max, "command_max")
    low, high = np.clip(Limits.within(low, high)[:2], limits.low, limits.high)
    limits = Limits(low, high, limits.change)
    period_ns = max(round((period_s or spec.period_s) * 1e9), 1)
    return Goal(start_ns, period_ns, columns, rows, shares, uncertainty, limits, duration_s)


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


def _vector_or(default: Floats, given: Sequence[float], name: str) -> Floats:
    if len(given) not in (0, len(default)):
        raise InputError(f"'{name}' needs {len(default)} values or none, not {len(given)}")
    return np.array(given, float) if len(given) else default
