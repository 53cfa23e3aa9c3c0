"""`psm eval`: a model's error on bags."""

from collections.abc import Sequence
from pathlib import Path

from psm_ros.evaluation.scores import Scores, score
from psm_ros.models.model import Model
from psm_ros.sensors.frames import episodes_of
from psm_ros.workflows.survey import read_for


def evaluate(model: Model, bags: Sequence[Path]) -> Scores:
    spec = model.require_spec()
    return score(model, [e for r in read_for(spec, bags) for e in episodes_of(r, spec)])
