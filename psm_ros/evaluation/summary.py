"""Scores by name, as the tables, the JSON output and the report show them."""

import math
from typing import Any

from psm_ros.core.spec import Spec
from psm_ros.evaluation.scores import Scores


def summary(scores: Scores, spec: Spec) -> dict[str, Any]:
    errors = {predictor: scores.by_channel(predictor).tolist() for predictor in scores.squares}
    targets = zip(spec.target_names, spec.target_units, *scores.by_target(), strict=True)
    return {
        "error": scores.error,
        "total_of": "all but cameras" if spec.cameras and spec.plain_columns else "all",
        "coverage": scores.coverage,
        "channels": {
            name: {predictor: column[index] for predictor, column in errors.items()}
            for index, name in enumerate(spec.channel_names)
            if not math.isnan(errors["model"][index])
        },
        "targets": {
            name: {"rms_error": float(error), "unit": unit, "coverage": float(coverage)}
            for name, unit, error, coverage in targets
            if not math.isnan(error)
        },
        "horizon": len(scores.counts),
        "origins": scores.origins,
    }
