"""Compares two models on the same held-out data, though they may not read the same fields."""

import numpy as np

from psm_ros.evaluation.scores import Scores
from psm_ros.models.model import Model


def compare_models(new: tuple[Model, Scores], old: tuple[Model, Scores]) -> tuple[float, float]:
    """Each one's mean error over the new model's channels and targets, in shares of their variance.

    The old model is taken to hold a reading that it lacks, and to guess such a target's mean.
    """
    variances = _variances(new[0])
    ours = _squares(*new, "model")
    theirs = _squares(*new, "hold") | _squares(*old, "model")
    new_error = np.mean([ours[name] / variances[name] for name in ours])
    old_error = np.mean([theirs[name] / variances[name] for name in ours])
    return float(new_error), float(old_error)


def _variances(model: Model) -> dict[str, float]:
    assert model.baseline is not None, "a model with a spec has a baseline"
    spec = model.require_spec()
    readings = model.baseline.spread[spec.plain_columns] ** 2
    cameras = [camera.variance[0] for camera in model.cameras.values()]
    targets = [f"target {name}" for name in spec.target_names]  # a reading may have the same name
    sizes = [*readings, *cameras, *model.weights.estimator.scale**2]
    return dict(zip(spec.channel_names + targets, sizes, strict=True))


def _squares(model: Model, scores: Scores, predictor: str) -> dict[str, float]:
    """The mean squared error of each channel and target by name, in the data's units."""
    variances = _variances(model)
    shares = scores.by_channel(predictor)
    targets = scores.targets.rms if predictor == "model" else model.weights.estimator.scale
    errors = [*(shares * list(variances.values())[: len(shares)]), *targets**2]
    pairs = zip(variances.items(), errors, strict=True)
    return {name: error for (name, variance), error in pairs if variance and np.isfinite(error)}
