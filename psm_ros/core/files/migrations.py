"""Brings the contents of an older model file up to the present format.

Each step works on names and plain arrays alone, so no change to the models' code can alter it. Its
numbers are facts of the released formats, and never change.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

_RENAMED_IN_3 = {
    r"watch\.vigour_gain": "monitor.errors.motion_gain",
    r"watch\.": "monitor.errors.",
    r"spread\.doubt_gain": "monitor.intervals.disagreement_gain",
    r"spread\.": "monitor.intervals.",
    r"normal\.restless": "monitor.surprise.noisy",
    r"normal\.": "monitor.surprise.",
    r"head\.memory\.": "head.context_map.",
    r"estimator\.memory\.": "estimator.context_map.",
}


def migrated(
    arrays: Arrays, description: dict[str, Any], version: int
) -> tuple[Arrays, dict[str, Any]]:
    if version < 3:
        description = description | {"release": "0.1.0" if version < 2 else "0.2.0 or 0.3.0"}
    if version < 2:
        arrays = arrays | _zero_anchor(arrays)
    if version < 3 and "spec" in description:  # a checkpoint has none, and has not changed
        return _to_version_3(arrays, description)
    return arrays, description


def _lags(arrays: Arrays, prefix: str = "") -> int:
    channels = len(arrays[f"{prefix}units.mean"]) + len(arrays[f"{prefix}units.action_mean"])
    return min(max(128 // channels, 3), 16)


def _zero_anchor(arrays: Arrays) -> Arrays:
    """Version 1 limited the estimate of targets itself, which equals an anchor at zero."""
    readings = len(arrays["units.mean"])
    targets = len(arrays["estimator.limit"])
    recent = _lags(arrays) * (readings + len(arrays["units.action_mean"]))
    width = readings + recent + len(arrays["estimator.memory.mean"]) if targets else 0
    shapes = {
        "frequencies": (width, 2),
        "phases": (2,),
        "readout": (targets, width + 2),
        "bias": (targets,),
    }
    return {f"estimator.anchor.{n}": np.zeros(shape, np.float32) for n, shape in shapes.items()}


def _to_version_3(arrays: Arrays, description: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    """Version 2 took its windows, lags and frame size from the code, and had no coverage."""
    for old, new in _RENAMED_IN_3.items():
        arrays = {re.sub(rf"^(blind\.)?{old}", rf"\g<1>{new}", n): x for n, x in arrays.items()}
    spec = description["spec"] or {}
    for sensor in spec.get("observations", ()):
        if sensor.get("components"):
            sensor["frame_size"] = [64, 48]
    names = [f"{c['topic']}/{field}" for c in spec.get("actions", ()) for field in c["fields"]]
    layout = {}
    for prefix in ("", "blind."):
        if f"{prefix}units.mean" not in arrays:
            continue
        own = {n.removeprefix(prefix): x for n, x in arrays.items() if n.startswith(prefix)}
        coverage = estimated_coverage(own, description["cautions"], names)
        arrays |= {f"{prefix}coverage.{name}": array for name, array in coverage.items()}
        arrays |= {f"{prefix}estimator.{name}": x for name, x in _plain_estimator(own).items()}
        layout[f"{prefix}window"] = 20
        layout[f"{prefix}units.glitch_steps"] = 2
        for part in ("head", "estimator"):
            layout[f"{prefix}{part}.context_map.lags"] = _lags(arrays, prefix)
    return arrays, description | {"layout": layout}


def _plain_estimator(arrays: Arrays) -> Arrays:
    """Version 2 had no strap-down filter, and did not measure how long a target's errors last."""
    vectors = "offsets", "rate", "weights", "delays", "target_offsets"
    found = {f"strapdown.{name}": np.zeros(0) for name in vectors}
    found |= {f"strapdown.{x}": np.zeros((0, 0)) for x in ("calibration", "mounting", "targets")}
    return found | {"persistence": np.full(len(arrays["estimator.limit"]), 20.0)}


def estimated_coverage(arrays: Arrays, cautions: list[str], names: list[str]) -> Arrays:
    """Version 2 held no rates, and named the commands that varied too little only in its cautions.

    A robot smooths its commands. So, as a share of their spread, they changed at least as fast as
    its smoothest reading typically did, and that serves as their rate.
    """
    scale = arrays["units.scale"]
    action_gain = arrays["units.action_gain"]
    half_range, action_half_range = np.split(arrays["monitor.intervals.half_range"], [len(scale)])
    middle = arrays["units.mean"] + scale * arrays["monitor.intervals.centre"][: len(scale)]
    half = np.where(arrays["units.unbounded"], np.inf, scale * half_range)

    level_gain, change_gain = np.split(arrays["monitor.errors.motion_gain"], 2)
    moves = change_gain > 0
    smoothest = (level_gain[moves] / change_gain[moves]).min(initial=np.inf)
    change = np.minimum(smoothest, action_half_range / 5)  # at most the whole range in ten steps

    text = " ".join(caution for caution in cautions if caution.startswith("These commands"))
    unlisted = re.search(r" and \d+ more\.", text)
    names = names or [f"action {index}" for index in range(len(action_gain))]
    learned = [not (unlisted or re.search(rf" {re.escape(name)}[,.] ", text)) for name in names]
    return {
        "reading_low": middle - half,
        "reading_high": middle + half,
        "action_change": change / np.where(action_gain > 0, action_gain, np.inf),
        "learned": np.array(learned, bool) | (action_gain == 0),
    }
