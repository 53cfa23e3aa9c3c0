"""Scores by name, as the tables, the JSON output, the report and the model file show them."""

import math
from typing import Any

from psm_ros.evaluation.advice import advice
from psm_ros.evaluation.scores import Scores
from psm_ros.evaluation.verdict import verdict
from psm_ros.models.model import Model


def summary(model: Model, scores: Scores) -> dict[str, Any]:
    """See docs/scores.md for the keys."""
    columns = model.columns
    errors = {predictor: scores.by_channel(predictor).tolist() for predictor in scores.squares}
    findings = verdict(model, scores)
    return {
        "error": scores.error,
        "total_of": "all but cameras" if columns.cameras and columns.plain_columns else "all",
        "coverage": scores.coverage,
        "channels": {
            name: {predictor: column[index] for predictor, column in errors.items()}
            for index, name in enumerate(columns.channel_names)
            if not math.isnan(errors["model"][index])
        },
        "readings": _readings(model, scores),
        "targets": _targets(model, scores),
        "drift": scores.drift and scores.drift.shares | {"stretch_m": scores.drift.stretch_m},
        "horizon": len(scores.counts),
        "period_s": columns.period_s or None,
        "origins": scores.origins,
        "motion": scores.motion if model.reference else None,
        "wild_values": scores.wild_values,
        "verdict": [finding._asdict() for finding in findings],
        "cautions": [text for good, text in findings if not good],
        "advice": advice(model, scores),
    }


def _readings(model: Model, scores: Scores) -> dict[str, Any]:
    columns = model.columns
    rms = {name: scores.channels.mean_square(name) ** 0.5 for name in scores.squares}
    noisy = scores.channels.unpredictable
    return {
        columns.observation_names[column]: {
            "unit": columns.observation_units[column],
            "rms_error": {name: float(found[index]) for name, found in rms.items()},
            "predictable": not noisy[index],
        }
        for index, column in enumerate(columns.plain_columns)
        if not math.isnan(rms["model"][index])
    }


def _targets(model: Model, scores: Scores) -> dict[str, Any]:
    errors = scores.targets
    found = {}
    for index, name in enumerate(model.columns.target_names):
        if math.isnan(errors.rms[index]):
            continue
        sensor, sensor_rms = errors.sensor(index) or (None, None)
        linear = float(errors.linear_rms[index])
        found[name] = {
            "rms_error": float(errors.rms[index]),
            "unit": model.columns.target_units[index],
            "coverage": float(errors.coverage[index]),
            "linear_rms_error": None if math.isnan(linear) else linear,
            "sensor": sensor,
            "sensor_rms_error": sensor_rms and float(sensor_rms),
        }
    return found
