"""Commands that a user says are coming."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, unknown

MAX_PLAN_STEPS = 100_000


class Plan(NamedTuple):
    start_ns: int
    rows: Floats

    def ahead(self, now_ns: int, period_ns: int, held: Floats) -> Floats:
        """`held`, (steps, actions), with the plan's rows in those steps from `now_ns` it covers.

        Where the plan ends within them its last row holds. Once it is over it counts no more.
        """
        index = round((now_ns - self.start_ns) / period_ns) + np.arange(len(held))
        if index[0] >= len(self.rows):
            return held
        return np.where(index[:, None] < 0, held, self.rows[index.clip(0, len(self.rows) - 1)])


def as_rows(names: Sequence[str], values: Sequence[float], wanted: list[str]) -> Floats:
    """Flat `values` with the columns `names`, as rows with the columns `wanted`."""
    if not wanted:
        raise InputError("this model has no commands, so it takes no actions")
    names = ["/" + name.lstrip("/") for name in names] or wanted
    for name in names:
        if name not in wanted:
            raise InputError(unknown("action", name, wanted))
    if sorted(names) != sorted(wanted):
        raise InputError(f"names must list each of these once: {', '.join(wanted)}")
    if len(values) % len(names):
        raise InputError(f"{len(values)} values do not make whole rows of {len(names)} actions")
    if len(values) > MAX_PLAN_STEPS * len(names):
        raise InputError(f"more than the limit of {MAX_PLAN_STEPS} rows")
    rows = np.array(values, dtype=np.float64).reshape(-1, len(names))
    if not np.isfinite(rows).all():
        raise InputError("the actions hold NaN or infinity")
    return rows[:, [names.index(name) for name in wanted]]
