"""What the fit of any kind of model gives."""

from typing import Any, NamedTuple

from torch import Tensor

from psm_ros.learning.timeline import Timeline
from psm_ros.models.belief import BeliefFilter
from psm_ros.models.heads import Forecast


class Result(NamedTuple):
    filter: BeliefFilter
    head: Any
    beliefs: Tensor  # before every step of the timeline
    checks: list[tuple[Timeline, Any]]  # folds, each with a head that never saw its validation data


def predict_head(head: Any, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Forecast:
    """A horizon of predictions from each origin, given the belief there."""
    actions = timeline.future(origins)[1]
    return head.predict(beliefs, *timeline.past(origins), actions, timeline.horizon)
