"""Turns what a user gives to `psm_ros.fit` or `psm_ros.evaluate` into episodes and their names."""

from collections.abc import Sequence
from typing import Any

from psm_ros.core.columns import Columns, by_name, index_of, labels_of, numbered
from psm_ros.core.dataset import Dataset
from psm_ros.core.episode import Episode, as_episodes
from psm_ros.core.errors import InputError, check_whole
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import SpecLike, as_spec

ROLES = "observation", "action", "target"


def for_fit(
    given: Sequence[Any], spec: SpecLike | None, period_s: float | None, unbounded: Sequence[Any]
) -> tuple[list[Episode], Spec | Columns, list[int]]:
    """`given` is the observations, the actions and the targets. It adds the unbounded columns."""
    from psm_ros.data.infer_spec.arrays import complete_for_arrays, spec_of_names

    columns: Spec | Columns
    if isinstance(given[0], Dataset):
        if spec or period_s:
            raise InputError("a Dataset has its own spec; give another to psm_ros.read")
        columns = given[0].spec
    elif spec is not None:
        typed = as_spec(spec)
        columns = complete_for_arrays(
            typed.model_copy(update={"period_s": period_s or typed.period_s})
        )
    else:
        columns = _own_names(given)
    labels = columns.observation_names
    for column in unbounded:
        if not isinstance(column, str):
            check_whole("an unbounded column", column, 0, len(labels) - 1)
    relative = [labels[index_of(x, labels) if isinstance(x, str) else x] for x in unbounded]
    episodes = as_named(given, columns)
    if isinstance(columns, Columns) and period_s is not None:
        # A spec keeps each topic's fields together, which may be another order.
        columns = complete_for_arrays(spec_of_names(columns._replace(period_s=period_s)))
        episodes = as_named(given, columns)
    indices = [index_of(name, columns.observation_names) for name in relative]
    return episodes, _with_unbounded(columns, indices), indices


def _own_names(given: Sequence[Any]) -> Columns:
    first = as_episodes(*(_each(values) for values in given))[0]
    names = []
    for role, values, table in zip(ROLES, given, first[:3], strict=True):
        labels = labels_of(_frames(values)[0]) if _frames(values) else []
        if len(set(labels)) < len(labels):
            raise InputError(f"two {role}s are named '{max(labels, key=labels.count)}'")
        names.append(labels or numbered(role, 0 if table is None else table.shape[1]))
    return Columns(names[0], names[1], names[2])


def as_named(
    given: Sequence[Any], columns: Spec | Columns, targets_needed: bool = True
) -> list[Episode]:
    """Episodes with these columns. A DataFrame's are chosen by name, and an array's by place."""
    wanted = columns.observation_names, columns.action_names, columns.target_names
    if isinstance(data := given[0], Dataset):
        if any(values is not None for values in given[1:]):
            raise InputError("a Dataset has its own actions and targets")
        own = data.spec.observation_names, data.spec.action_names, data.spec.target_names
        if own[:2] != wanted[:2] or own[2] not in (wanted[2], []):
            raise InputError("the Dataset has other columns than the model; read it with its spec")
        return data.episodes
    if columns.cameras:
        raise InputError(
            "arrays hold no frames for the cameras; pass the Dataset from psm_ros.read"
        )
    chosen = [
        _each(values, names, role) for role, values, names in zip(ROLES, given, wanted, strict=True)
    ]
    episodes = as_episodes(*chosen)
    for role, table, names in zip(ROLES, episodes[0][:3], wanted, strict=True):
        width = 0 if table is None else table.shape[1]
        if width != len(names) and (width or role != "target" or targets_needed):
            raise InputError(f"there are {width} {role}s, but {len(names)} are named: {names[:12]}")
    return episodes


def _frames(values: Any) -> list[Any]:
    """The DataFrames among one or a list of recordings. A Series counts as one of one column."""
    parts = values if isinstance(values, list | tuple) else [values]
    found = [part for part in parts if hasattr(part, "iloc")]
    return [part.to_frame() if part.ndim == 1 else part for part in found]


def _each(values: Any, names: list[str] | None = None, role: str = "") -> Any:
    """The recordings, with an array of the chosen columns for each DataFrame."""
    frames = _frames(values)
    if not frames:
        return values
    if isinstance(values, list | tuple) and len(frames) < len(values):
        raise InputError("the recordings must be all DataFrames or all arrays")
    tables = []
    for whole in frames:
        frame = whole if names is None else by_name(whole, names, f"the table of {role}s")
        for label, dtype in frame.dtypes.items():
            if dtype.kind not in "biuf":
                raise InputError(f"the column '{label}' holds {dtype}, and not numbers")
        tables.append(frame.to_numpy(float, na_value=float("nan")))
    return tables


def _with_unbounded(columns: Spec | Columns, indices: list[int]) -> Spec | Columns:
    if isinstance(columns, Columns) or not indices:
        return columns
    names = {columns.observation_names[index] for index in indices}
    sensors = []
    for sensor in columns.observations:
        more = [field for field in sensor.fields if f"{sensor.topic}/{field}" in names]
        sensors.append(sensor.model_copy(update={"unbounded": [*sensor.unbounded, *more]}))
    return columns.model_copy(update={"observations": sensors})
