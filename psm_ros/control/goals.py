"""What a planner is asked to do."""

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
RENEWAL_S = 0.5


class Aim(NamedTuple):
    """For one step's planning."""

    reference: Floats  # (horizon, observations), NaN where any value will do
    weights: Floats
    uncertainty: float
    limits: Limits


class Goal(NamedTuple):
    start_ns: int  # row k is for start_ns + (k + 1) periods; 0 for from now
    period_ns: int
    columns: list[int]  # of the observation
    rows: Floats
    weights: Floats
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

    def aim(self, spec: Spec, now_ns: int, horizon: int) -> Aim:
        """Between rows it is interpolated. The first and the last row hold outside them."""
        times = now_ns - self.start_ns + spec.period_s * 1e9 * np.arange(1, horizon + 1)
        place = (times / self.period_ns - 1).clip(0, len(self.rows) - 1)
        before, share = place.astype(int), (place % 1)[:, None]
        after = np.minimum(before + 1, len(self.rows) - 1)
        width = len(spec.observation_names)
        reference, weights = np.full((horizon, width), np.nan), np.zeros(width)
        reference[:, self.columns] = (1 - share) * self.rows[before] + share * self.rows[after]
        weights[self.columns] = self.weights
        return Aim(reference, weights, self.uncertainty, self.limits)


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
    known, names = spec.observation_names, ["/" + name.lstrip("/") for name in names]
    for name in names:
        if name not in known:
            raise InputError(unknown("reading", name, known))
    if not names or len(set(names)) < len(names) or len(values) % len(names):
        raise InputError(f"{len(values)} values do not make whole rows of {len(set(names))} names")
    if len(values) > MAX_ROWS * len(names):
        raise InputError(f"more than the limit of {MAX_ROWS} rows")

    def vector(given: Sequence[float], default: Floats, name: str) -> Floats:
        if len(given) not in (0, len(default)):
            raise InputError(f"'{name}' needs {len(default)} values or none, not {len(given)}")
        return np.array(given, float) if len(given) else default

    rows, shares = (
        np.reshape(values, (-1, len(names))),
        vector(weights, np.ones(len(names)), "weights"),
    )
    if not np.isfinite(rows).all():
        raise InputError("the values hold NaN or infinity")
    if (
        not all(0 <= x < 1e9 for x in (*shares, uncertainty, period_s, duration_s))
        or not shares.any()
    ):
        raise InputError("weights, uncertainty and times must be 0 or more, and one weight above 0")
    low, high, _ = Limits.within(
        vector(command_min, limits.low, "command_min"),
        vector(command_max, limits.high, "command_max"),
    )
    period_ns, columns = (
        max(round((period_s or spec.period_s) * 1e9), 1),
        list(map(known.index, names)),
    )
    return Goal(
        start_ns,
        period_ns,
        columns,
        rows,
        shares,
        uncertainty,
        limits.narrowed(low, high),
        duration_s,
    )
