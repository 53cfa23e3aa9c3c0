"""`psm info`: what a model or a policy file holds."""

from pathlib import Path
from typing import Any

import numpy as np

from psm_ros.control.policy import Policy
from psm_ros.core.files.model_file import read_model_file
from psm_ros.models.learned import Learned, load_as
from psm_ros.models.model import Model
from psm_ros.models.registry import KINDS


def describe(path: Path) -> dict[str, Any]:
    _, description = read_model_file(path)
    keys = "kind", "release", "spec", "scores"
    found = {key: description.get(key) for key in keys}
    found |= {"cautions": list(description.get("cautions", ())), "horizon": None, "channels": []}
    found["period_s"] = (found["spec"] or {}).get("period_s")
    # The arrays of a user's own class mean nothing without that class.
    if found["kind"] in (*KINDS, Policy.kind, "checkpoint"):
        learned: Learned = load_as(path, Model, Policy)  # type: ignore[type-abstract]
        found |= {"horizon": getattr(learned, "horizon", None), "channels": _channels(learned)}
    return found


def _channels(learned: Learned) -> list[dict[str, Any]]:
    """Each with its role, name, unit, and range in training, which is None if it has none."""
    columns = learned.columns
    unknown = np.full(len(columns.observation_names), np.nan)
    readings = learned.coverage[:2] if learned.coverage else (unknown, unknown)
    rows: list[tuple[Any, ...]] = [
        ("observation", columns.observation_names[k], columns.observation_units[k], *limits)
        for k, limits in enumerate(zip(*readings, strict=True))
        if k in columns.plain_columns
    ]
    rows += [("camera", topic, "", np.nan, np.nan) for topic in columns.cameras]
    actions = zip(columns.action_names, columns.action_units, *learned.action_range, strict=True)
    rows += [("action", *action) for action in actions]
    targets = zip(columns.target_names, columns.target_units, strict=True)
    rows += [("target", *target, np.nan, np.nan) for target in targets]
    return [
        {"role": role, "name": name, "unit": unit}
        | {"range": [float(low), float(high)] if np.isfinite(high - low) else None}
        for role, name, unit, low, high in rows
    ]
