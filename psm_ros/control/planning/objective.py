"""What one step of the planner pursues, and its forms in the Python interface."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from psm_ros.control.limits import Bounds, Limits
from psm_ros.control.planning.costs import Weighted
from psm_ros.control.planning.routes import Route
from psm_ros.control.planning.trajectories import Outputs
from psm_ros.core.columns import index_of
from psm_ros.core.episode import Floats, as_floats, as_vector
from psm_ros.core.errors import InputError
from psm_ros.numerics.rigid import Pose


class Objective(NamedTuple):
    reference: Floats  # (steps, outputs), NaN where any value will do
    weights: Floats  # of each output's squared error
    limits: Limits  # on the commands
    bounds: Bounds  # on the outputs
    uncertainty: float = 1.0
    costs: Sequence[Weighted] = ()
    route: Route | None = None
    pose: Floats = np.zeros(3)  # the present x, y and yaw


def objective_of(
    outputs: Outputs, steps: int, reference: Any, weights: Any, pose: Any
) -> tuple[Floats, Floats, Route | None, Floats]:
    """The reference, the weights, the route and the pose, from the arguments of `Planner.act`."""
    route = reference if isinstance(reference, Route) else None
    if route and pose is None:
        raise InputError("a route needs the present pose, such as an Odometer's")
    wanted = np.full((steps, len(outputs.names)), np.nan)
    shares = np.ones(len(outputs.names))
    if isinstance(reference, Mapping):
        for name, values in reference.items():
            rows = as_floats(values, name).reshape(-1, 1)
            wanted[:, [index_of(name, outputs.names)]] = _held(rows, steps, 1)
    elif reference is not None and not route:
        rows = np.atleast_2d(as_floats(reference, "reference"))
        wanted[:, : outputs.readings] = _held(rows, steps, outputs.readings)
    if isinstance(weights, Mapping):
        for name, weight in weights.items():
            shares[index_of(name, outputs.names)] = weight
    elif weights is not None:
        shares[: outputs.readings] = as_vector(weights, outputs.readings, "weights")
    if np.isinf(wanted).any() or not ((shares >= 0) & (shares < math.inf)).all():
        raise InputError("the reference and the weights must be finite, and the weights 0 or more")
    return wanted, shares, route, _planar(pose)


def _held(rows: Floats, steps: int, width: int) -> Floats:
    if rows.shape[1:] != (width,) or not len(rows):
        raise InputError(f"reference must have {width} columns, not shape {rows.shape}")
    return rows.take(range(steps), 0, mode="clip")


def _planar(pose: Any) -> Floats:
    found = (
        pose.planar
        if isinstance(pose, Pose)
        else as_vector((0, 0, 0) if pose is None else pose, 3, "pose")
    )
    if not np.isfinite(found).all():
        raise InputError("the pose holds NaN or infinity")
    return found
