"""The names of a model's columns, and values that are given or taken by those names."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from psm_ros.core.errors import InputError, unknown


class Columns(NamedTuple):
    """Of a model without a spec. A spec has these same members."""

    observation_names: list[str]
    action_names: list[str]
    target_names: list[str]
    period_s: float = 0.0  # unknown
    cameras: Mapping[str, slice] = {}

    @property
    def channel_names(self) -> list[str]:
        return self.observation_names

    @property
    def plain_columns(self) -> list[int]:
        return list(range(len(self.observation_names)))

    @property
    def observation_units(self) -> list[str]:
        return [""] * len(self.observation_names)

    @property
    def action_units(self) -> list[str]:
        return [""] * len(self.action_names)

    @property
    def target_units(self) -> list[str]:
        return [""] * len(self.target_names)


def numbered(role: str, count: int) -> list[str]:
    return [f"{role} {index}" for index in range(count)]


def stands_for(label: str, name: str) -> bool:
    """A label may leave out the topic, as `speed` does for `/readings/speed`."""
    bare = "/" + label.lstrip("/")
    return label == name or name.endswith(bare) or name == f"{bare}/data"


def index_of(label: str, names: Sequence[str]) -> int:
    if label in names:
        return names.index(label)
    found = [index for index, name in enumerate(names) if stands_for(label, name)]
    if len(found) > 1:
        raise InputError(f"'{label}' may be {' or '.join(names[index] for index in found)}")
    if not found:
        raise InputError(unknown("name", label, names))
    return found[0]


def labels_of(values: Any) -> list[str]:
    """Of a DataFrame, a Series or a dict. It is empty for anything else, or if any is no text."""
    labels = list(values.keys()) if hasattr(values, "keys") else []
    return labels if all(isinstance(label, str) for label in labels) else []


def by_name(values: Any, names: Sequence[str], role: str) -> Any:
    """Labelled values in the order of `names`. If no label is among those, the order stays."""
    labels = labels_of(values)
    if not labels or not names or labels == names:
        return list(values.values()) if isinstance(values, Mapping) else values
    found = [[n] if n in labels else [x for x in labels if stands_for(x, n)] for n in names]
    if not any(found) and not isinstance(values, Mapping):
        return values
    for name, matches in zip(names, found, strict=True):
        if len(matches) != 1 or (matches != [name] and found.count(matches) > 1):
            raise InputError(f"{role} has no one entry for '{name}'; it has {', '.join(labels)}")
    chosen = [label for [label] in found]
    return [values[label] for label in chosen] if isinstance(values, Mapping) else values[chosen]
