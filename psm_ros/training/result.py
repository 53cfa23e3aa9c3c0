"""What the fit of any kind of model gives."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.models.protocols import Filter, Head
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline, subsample

STRETCHES = 4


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
    """Each channel's error in each of STRETCHES parts of the first fold's validation steps."""
    fold, head, beliefs = result.checks[0]
    origins = subsample(fold.origins(validation=True), 1000)
    predictions = predict_mean(head, fold, beliefs[origins], origins)
    squares = fold.residuals(predictions, origins).square().mean(1)
    return torch.stack([part.mean(0) for part in squares.tensor_split(STRETCHES)])


def predict_mean(head: Head, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    """A horizon of predictions from each origin, given the belief there."""
    actions = timeline.future(origins)[1]
    return head.predict(beliefs, timeline.past(origins), actions, timeline.horizon).mean
