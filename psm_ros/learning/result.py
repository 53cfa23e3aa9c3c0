"""What the fit of any kind of model gives."""

from typing import Any, NamedTuple

from torch import Tensor

from psm_ros.learning.timeline import Timeline, thin
from psm_ros.models.belief import BeliefFilter
from psm_ros.models.heads import Forecast


class Result(NamedTuple):
    filter: BeliefFilter
    head: Any
    beliefs: Tensor  # before every step of the timeline
    checks: list[tuple[Timeline, Any]]  # folds, each with a head that never saw its validation data


def channel_errors(result: Result) -> Tensor:
    """Mean squares on the first fold's validation data, which is the same for any channels."""
    fold, head = result.checks[0]
    origins = thin(fold.origins(validation=True), 1000)
    predictions = predict_head(head, fold, result.beliefs[origins], origins).mean
    return fold.residuals(predictions, origins).square().mean((0, 1))


def predict_head(head: Any, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Forecast:
    """A horizon of predictions from each origin, given the belief there."""
    actions = timeline.future(origins)[1]
    return head.predict(beliefs, *timeline.past(origins), actions, timeline.horizon)
