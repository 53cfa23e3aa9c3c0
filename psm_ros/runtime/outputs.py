"""The fields of a filter's messages, less their header, for nodes and bags alike."""

from typing import Any

from psm_ros.core.spec import Spec
from psm_ros.runtime.tracker import Outlook, Tracker


def belief_fields(tracker: Tracker) -> dict[str, Any]:
    return {"step": tracker.steps, "state": tracker.filter.belief}


def surprise_fields(tracker: Tracker) -> dict[str, Any]:
    alarm = tracker.alarm
    return {"score": alarm.score, "alarm": bool(alarm.cause), "channel": alarm.channel}


def estimate_fields(tracker: Tracker) -> dict[str, Any]:
    spec, (mean, std) = tracker.spec, tracker.filter.estimate()
    return {"names": spec.target_names, "units": spec.target_units, "mean": mean, "std": std}


def prediction_fields(spec: Spec, outlook: Outlook) -> dict[str, Any]:
    return {
        "period_s": spec.period_s,
        "steps": len(outlook.mean),
        "names": spec.observation_names,
        "units": spec.observation_units,
        "mean": outlook.mean.ravel(),
        "std": outlook.std.ravel(),
        "action_names": spec.action_names,
        "actions": outlook.actions.ravel(),
    }
