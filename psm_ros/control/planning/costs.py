"""Costs that add to a goal's. A cost takes `Trajectories`, and gives a number for each plan.

It may give one for each step of each plan, and those are discounted and summed.
Infinity forbids a plan.
"""

import math
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from psm_ros.control.planning.trajectories import NO_TWIST, Trajectories
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, unknown

FULL_STEPS = 10  # at the start of a plan, which are not discounted
LAST_WEIGHT = 0.02  # of a plan's last step
CLOSE = 0.4  # of the outputs' spread; nearer than this to a reference, later steps fade faster
FASTEST_FADE = 12.0  # times the usual one

type Cost = Callable[[Trajectories], Floats]


def discount(steps: int, distance: float = math.inf) -> Floats:
    """The weight of each step, at this distance from a reference.

    Later ones are less certain, and will be planned again. On an unstable robot they are also so
    sensitive that at full weight no search would find the plan that keeps its balance.
    """
    later = (np.arange(1, steps + 1) - FULL_STEPS).clip(0) / max(steps - FULL_STEPS, 1)
    return LAST_WEIGHT ** (later * np.clip((CLOSE / (distance + 1e-9)) ** 2, 1, FASTEST_FADE))


def effort(paths: Trajectories) -> Floats:
    """The sum of the squared commands."""
    return np.square(paths.actions).sum(2)


def smoothness(paths: Trajectories) -> Floats:
    """The sum of the squared changes of the commands."""
    return np.square(np.diff(paths.actions, axis=1)).sum((1, 2))


def reversing(paths: Trajectories) -> Floats:
    """The speed backwards."""
    if paths.outputs.twist is None:
        raise InputError(NO_TWIST)
    return np.maximum(-paths.values[..., paths.outputs.twist[0]], 0)


BUILT_IN: dict[str, Cost] = {cost.__name__: cost for cost in (effort, smoothness, reversing)}


class Weighted:
    """A cost with a name for errors, and a weight. It gives one checked number for each plan."""

    def __init__(self, cost: Cost, weight: float = 1.0, name: str = "") -> None:
        self.name = name or getattr(cost, "__name__", repr(cost))
        if not callable(cost):
            raise InputError(f"the cost {self.name} is no function")
        if not 0 < weight < math.inf:
            raise InputError(f"the weight of the cost {self.name} must be above 0, not {weight}")
        self._cost = cost
        self._weight = weight

    def __call__(self, paths: Trajectories) -> Floats:
        paths.actions.flags.writeable = paths.values.flags.writeable = False
        try:
            found = np.asarray(self._cost(paths), float)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"the cost {self.name} raised {cause}") from error
        plans, steps, _ = paths.actions.shape
        if found.shape not in ((plans,), (plans, steps)):
            wanted = f"({plans},) or ({plans}, {steps})"
            raise InputError(f"the cost {self.name} gave shape {found.shape}, not {wanted}")
        if not (found > -math.inf).all():
            raise InputError(f"the cost {self.name} gave NaN or minus infinity")
        return self._weight * (found @ discount(steps) if found.ndim > 1 else found)


def weighted(
    costs: Sequence[Cost | str] | Mapping[Cost | str, float],
    find: Callable[[str], Cost] | None = None,
) -> list[Weighted]:
    """Of functions and names, as a list or with their weights. A name may end in `=weight`."""
    find = find or partial(listed, BUILT_IN)
    if isinstance(costs, str) or callable(costs):
        costs = [costs]
    found = []
    for cost, weight in (costs if isinstance(costs, Mapping) else dict.fromkeys(costs, 1)).items():
        if not isinstance(cost, str):
            found.append(Weighted(cost, weight))
            continue
        name, _, typed = (part.strip() for part in cost.partition("="))
        try:
            factor = float(typed or 1)
        except ValueError as error:
            raise InputError(f"the weight in '{cost}' is no number") from error
        found.append(Weighted(find(name), weight * factor, name))
    return found


def listed(known: Mapping[str, Cost], name: str) -> Cost:
    if name not in known:
        raise InputError(unknown("cost", name, known))
    return known[name]


def imported(name: str) -> Cost:
    """A built-in cost, or a user's as `module:function`."""
    if ":" not in name:
        return listed(BUILT_IN, name)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # the user's module may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot import the cost {name}: {cause}") from error
