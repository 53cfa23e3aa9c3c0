"""What the fit of any kind of model gives."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from psm_ros.models.protocols import Filter, Head
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline, subsample


class Validation(NamedTuple):
    """A head that never saw the fold's validation data, and the beliefs that it reads there."""

    fold: Timeline
    head: Head
    beliefs: Tensor


class KindFit(NamedTuple):
    filter: Filter
    head: Head
    checks: list[Validation]
    cautions: tuple[str, ...] = ()
    slow: bool = False  # too slow to run over all the data


type Fitter = Callable[[Timeline, Settings, Rng, Progress], KindFit]


def channel_errors(result: KindFit) -> Tensor:
    """Each channel's error on the first fold's validation steps, the same for any channels."""
    fold, head, beliefs = result.checks[0]
    origins = subsample(fold.origins(validation=True), 1000)
    predictions = predict_mean(head, fold, beliefs[origins], origins)
    return fold.residuals(predictions, origins).square().mean((0, 1))


def predict_mean(head: Head, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    """A horizon of predictions from each origin, given the belief there."""
    actions = timeline.future(origins)[1]
    return head.predict(beliefs, timeline.past(origins), actions, timeline.horizon).mean
