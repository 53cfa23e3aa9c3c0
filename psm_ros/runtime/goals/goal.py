"""A goal for the planner: values over time, a route in the plane, or costs alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psm_ros.control.limits import Limits
from psm_ros.control.planning.routes import Route
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.messages.quantities import POSITION, VELOCITY, output_quantities
from psm_ros.runtime.tracking.rows import as_rows, columns_of

RENEWAL_S = 0.5  # within which a goal that does not end at rest must be sent again


class Goal(NamedTuple):
    start_ns: int  # row k is for start_ns + (k + 1) periods; 0 for from now
    period_ns: int
    columns: list[int]  # among the readings and then the targets
    rows: Floats
    weights: Floats  # of every one of those
    uncertainty: float
    limits: Limits
    duration_s: float  # as stated, or 0
    route: Route | None
    frame_id: str  # of the route
    tolerances: Floats  # of the columns, or empty
    bounds: Sequence[str]  # these two as typed
    costs: Sequence[str]

    def lifetime_s(self, spec: Spec, interfaces: Sequence[str], now_ns: int) -> float:
        """How long it lasts unless it is renewed. That is for ever only if it ends at rest."""
        if self.duration_s:
            return self.duration_s
        quantities = np.array(output_quantities(spec))[self.columns]
        # Under position commands alone, a steady reading means a robot at rest.
        steady = (quantities == "") & (set(interfaces) == {POSITION})
        halted = (quantities == VELOCITY) & (self.rows[-1] == 0)
        if self.columns and ((quantities == POSITION) | steady | halted).all():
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
    allowed: Limits,
    start_ns: int,
    names: Sequence[str] = (),
    values: Sequence[float] = (),
    weights: Sequence[float] = (),
    period_s: float = 0.0,
    uncertainty: float = 1.0,
    command_min: Sequence[float] = (),
    command_max: Sequence[float] = (),
    duration_s: float = 0.0,
    pose: Sequence[float] = (),
    path: tuple[Sequence[Sequence[float]], float] | None = None,
    frame_id: str = "",
    speed: float = 0.0,
    tolerances: Sequence[float] = (),
    limits: Sequence[str] = (),
    costs: Sequence[str] = (),
) -> Goal | None:
    """From the fields of a Goal message, with a `path` as its points and its last yaw.

    It is None if they ask for nothing. Its limits can only narrow those that are `allowed`.
    """
    sorts = bool(len(values)) + bool(len(pose)) + bool(path)
    if sorts > 1:
        raise InputError("a goal has values, a pose or a path, and not two of those")
    if not (sorts or costs):
        return None
    outputs = spec.observation_names + spec.target_names
    columns = columns_of(names, outputs, "reading")
    rows = (
        as_rows(values, columns, "names", "values") if columns or len(values) else np.zeros((1, 0))
    )
    if not len(rows):
        raise InputError("it has names, but no values")
    shares = np.zeros(len(outputs))
    shares[columns] = _vector_or(np.ones(len(columns)), weights, "weights")
    in_range = all(0 <= x < 1e9 for x in (*shares, *tolerances, uncertainty, period_s, duration_s))
    if not in_range or (columns and not shares.any()):
        raise InputError(
            "weights, tolerances, uncertainty and times must be 0 or more, and one weight above 0"
        )
    low = _vector_or(allowed.low, command_min, "command_min")
    high = _vector_or(allowed.high, command_max, "command_max")
    low, high = np.clip(Limits.within(low, high)[:2], allowed.low, allowed.high)
    period_ns = max(round((period_s or spec.period_s) * 1e9), 1)
    if len(pose) not in (0, 2, 3) or not np.isfinite(pose).all():
        raise InputError("a pose is x, y and perhaps yaw, with no NaN or infinity")
    path = ([pose[:2]], (*pose, math.nan)[2]) if len(pose) else path
    _vector_or(np.zeros(2 if path else len(columns)), tolerances, "tolerances")
    return Goal(
        start_ns,
        period_ns,
        columns,
        rows,
        shares,
        uncertainty,
        Limits(low, high, allowed.change),
        duration_s,
        Route(*path, speed, *tolerances) if path else None,
        frame_id,
        np.array(tolerances),
        limits,
        costs,
    )


def _vector_or(default: Floats, given: Sequence[float], name: str) -> Floats:
    if len(given) not in (0, len(default)):
        raise InputError(f"'{name}' needs {len(default)} values or none, not {len(given)}")
    return np.array(given, float) if len(given) else default
