"""The fields of a filter's messages, less their header, for nodes and bags alike."""

from typing import Any

import numpy as np

from psm_ros.core.spec import Sensor, Spec
from psm_ros.runtime.tracking.tracker import StampedPrediction, Tracker

MAX_WIDTH = 4096


def belief_fields(tracker: Tracker) -> dict[str, Any]:
    return {"step": tracker.steps, "state": tracker.filter.belief}


def surprise_fields(tracker: Tracker) -> dict[str, Any]:
    alarm = tracker.alarm
    return {"score": alarm.score, "alarm": bool(alarm.cause), "channel": alarm.channel}


def estimate_fields(tracker: Tracker) -> dict[str, Any]:
    spec = tracker.spec
    mean, std = tracker.predictor.estimate()
    return {"names": spec.target_names, "units": spec.target_units, "mean": mean, "std": std}


def image_topic(camera: Sensor) -> str:
    """A predicted image's topic, below the node's. It is never compressed, whatever the input."""
    return "prediction" + camera.topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def image_fields(
    tracker: Tracker, camera: Sensor, forecast: StampedPrediction
) -> tuple[int, dict[str, Any]]:
    """The time that the prediction ends, and the frame then, in the camera's proportions."""
    import cv2

    projection = tracker.model.cameras[camera.topic]
    steps = len(forecast.mean)
    code = forecast.mean[-1, tracker.spec.cameras[camera.topic]]
    depth = projection.is_depth[0]
    picture = projection.imagine(code, tracker.pictures[camera.topic], steps)
    height = len(picture)
    width = int(np.clip(round(height * projection.aspect[0]), 1, MAX_WIDTH))
    pixels = cv2.resize(picture, (width, height))
    pixels = pixels.astype("<f4") if depth else (255 * pixels).round().astype(np.uint8)
    return forecast.stamp_ns + round(steps * tracker.spec.period_s * 1e9), {
        "height": height,
        "width": width,
        "encoding": "32FC1" if depth else "mono8",
        "is_bigendian": 0,
        "step": width * pixels.itemsize,
        "data": pixels.view(np.uint8).ravel(),
    }


def prediction_fields(
    spec: Spec, forecast: StampedPrediction, of_targets: bool = False
) -> dict[str, Any]:
    return {
        "period_s": spec.period_s,
        "steps": len(forecast.mean),
        "names": spec.target_names if of_targets else spec.observation_names,
        "units": spec.target_units if of_targets else spec.observation_units,
        "mean": forecast.mean.ravel(),
        "std": forecast.std.ravel(),
        "action_names": spec.action_names,
        "actions": forecast.actions.ravel(),
    }
