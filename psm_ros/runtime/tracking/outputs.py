"""The fields of a filter's messages, less their header, for nodes and bags alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Sensor, Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.encoder.step import Encoder
from psm_ros.models.cameras.pictures import imagine, marked, unstretched
from psm_ros.runtime.tracking.tracker import StampedPrediction, Tracker


def belief_fields(tracker: Tracker) -> dict[str, Any]:
    return {"step": tracker.steps, "state": tracker.filter.belief}


def surprise_fields(tracker: Tracker) -> dict[str, Any]:
    alarm = tracker.alarm
    return {"score": alarm.score, "alarm": bool(alarm.cause), "channel": alarm.channel}


def estimate_fields(tracker: Tracker) -> dict[str, Any]:
    spec = tracker.spec
    mean, std = tracker.predictor.estimate()
    return {"names": spec.target_names, "units": spec.target_units, "mean": mean, "std": std}


def image_topic(camera: Sensor, sort: str = "prediction") -> str:
    """An image's topic, below the node's. It is never compressed, whatever the input."""
    return sort + camera.topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def image_fields(
    tracker: Tracker, camera: Sensor, last: Thumbnail, forecast: StampedPrediction
) -> tuple[int, dict[str, Any]]:
    """The time that the prediction ends, and the frame then, in the camera's proportions."""
    steps = len(forecast.mean)
    now, *_, then = _codes(tracker, camera, forecast)
    picture = imagine(tracker.model.cameras[camera.topic], last, now, then, steps)
    pixels = unstretched(picture, len(picture), last.aspect)
    due_ns = forecast.stamp_ns + round(steps * tracker.spec.period_s * 1e9)
    if last.is_depth:
        return due_ns, _image(pixels.astype("<f4"), "32FC1")
    return due_ns, _image((255 * pixels).round().astype(np.uint8), "mono8")


def tracking_fields(
    tracker: Tracker, camera: Sensor, last: Thumbnail, forecast: StampedPrediction
) -> tuple[int, dict[str, Any]]:
    return forecast.stamp_ns, _image(tracking_picture(tracker, camera, last, forecast), "rgb8")


def tracking_picture(
    tracker: Tracker, camera: Sensor, last: Thumbnail, forecast: StampedPrediction
) -> NDArray[np.uint8]:
    """The last frame, marked with what the encoder tracks."""
    encoder = tracker.model.cameras[camera.topic]
    assert isinstance(encoder, Encoder), "a projection tracks nothing"
    is_seen = not tracker.predictor.ages[tracker.spec.cameras[camera.topic]].any()
    return marked(encoder, last, is_seen, _codes(tracker, camera, forecast))


def _codes(tracker: Tracker, camera: Sensor, forecast: StampedPrediction) -> Floats:
    """The camera's readings now, and then its predicted ones."""
    readings = np.vstack([tracker.predictor.readings, forecast.mean])
    return readings[:, tracker.spec.cameras[camera.topic]]


def _image(pixels: NDArray[Any], encoding: str) -> dict[str, Any]:
    return {
        "height": len(pixels),
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": 0,
        "step": pixels[0].nbytes,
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
