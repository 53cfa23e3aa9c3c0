"""Chooses what the encoder learns to read from a frame.

*Teachers* are the targets, the other sensors, and signals from the frames themselves: where each
mask is, and the principal components. Of those, it prefers the ones whose changes the rest of the
recording explains, which tells a thing that the robot pushes from one that passes by.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from psm_ros.models.cameras.encoder.layers import log_light
from psm_ros.models.cameras.encoder.masks import Segmenter
from psm_ros.models.cameras.encoder.training import learning
from psm_ros.models.cameras.encoder.training.footage import Footage, standardised
from psm_ros.models.cameras.encoder.training.tracks import tracks_of
from psm_ros.numerics.regression import principal_axes, ridge
from psm_ros.training.stages import with_constant
from psm_ros.training.timeline import subsample, to_numpy

COMPONENTS = 12
MOST_SENSORS = 32
MOST_CAUSES = 12  # more would let a regression learn the recording by heart
LAGS = (1, 2, 4, 8)  # frames
AHEAD = 8
EXPLAINED = 0.85  # of the squared error that is left by a signal's own past
NEW = 0.2  # the share of a signal's spread that others must leave, for it to say something new


class Teachers(NamedTuple):
    table: Tensor  # a standardised column for each, in which NaN is unknown
    targets: int  # they are the first columns
    components: int  # and these the last


def choices_of_teachers(footage: Footage, segmenter: Segmenter) -> Iterator[Teachers]:
    """To be tried in turn, until frames show some."""
    targets = footage.targets.shape[1]
    measured = np.hstack([footage.targets, footage.sensors])
    known = torch.tensor(measured, device=footage.frames.device)
    causes = torch.cat([known, known.new_tensor(footage.commands)], 1).nan_to_num()
    if causes.shape[1] > MOST_CAUSES:
        causes = causes @ principal_axes(causes, MOST_CAUSES).mT
    tracks = [known.new_tensor(x) for x in tracks_of(footage, segmenter, to_numpy(causes))]
    components = list(_components(footage).split(1, 1))

    def teachers(first: Tensor, count: int, tracks: list[Tensor], last: list[Tensor]) -> Teachers:
        table = torch.cat([first, *tracks, *last], 1)
        given, width = first.shape[1], table.shape[1]
        taken = adding_news(table, footage, range(given), range(given, width))
        return Teachers(table[:, taken].float(), count, sum(k >= width - len(last) for k in taken))

    def explained(signals: list[Tensor]) -> list[Tensor]:
        return [signal for signal in signals if _is_explained(signal, causes, footage)]

    # Other sensors have a model of their own, so beside them a needless component does no harm.
    last = [] if targets else components if footage.sensors.size else explained(components)
    yield teachers(known[:, : targets + MOST_SENSORS], targets, explained(tracks), last)
    yield teachers(known[:, :0], 0, tracks, components)


def adding_news(
    table: Tensor, footage: Footage, first: Iterable[int], others: Iterable[int]
) -> list[int]:
    """The `first` columns, and each of the others that those before it do not determine."""
    taken = list(first)
    train, check = subsample(footage.rows(False), 1500), footage.rows(True)
    errors = None
    for column in others:
        if taken and errors is None:
            x = table[:, taken].nan_to_num()
            projection = learning.spanning(x, torch.eye(len(taken)), 0.7)
            found = learning.kernel_regression(x[train], table[train], projection, 300, 1e-8, 3)
            errors = (found(x[check]) - table[check]).abs().nanquantile(0.68, 0)
        if errors is None or errors[column] > NEW:
            taken.append(column)
            errors = None
    return taken


def _components(footage: Footage) -> Tensor:
    def coarse(rows: Tensor) -> Tensor:
        return functional.avg_pool2d(log_light(footage.frames[rows].float()), 6).flatten(1)

    every = torch.arange(len(footage.frames), device=footage.frames.device)
    table = learning.in_batches(coarse, every).double()
    table = table - table.mean(0)
    found = table @ principal_axes(subsample(table, 2000), COMPONENTS).mT
    return found.new_tensor(standardised(to_numpy(found)))


def _is_explained(signal: Tensor, causes: Tensor, footage: Footage) -> bool:
    """Whether the causes help a linear regression to say where the signal goes next."""
    runs = footage.runs
    rows = np.arange(LAGS[-1], len(runs) - AHEAD)
    rows = rows[runs[rows - LAGS[-1]] == runs[rows + AHEAD]]
    at = torch.tensor(rows, device=signal.device)
    own = torch.cat([signal[at], *(signal[at - lag] for lag in LAGS)], 1)
    sums = causes.cumsum(0)
    spans = (-LAGS[-1], 0), (0, AHEAD // 2), (AHEAD // 2, AHEAD)
    more = torch.cat([own, *((sums[at + b] - sums[at + a]) / (b - a) for a, b in spans)], 1)
    later = signal[at + AHEAD]
    is_known = ~torch.cat([own, later], 1).isnan().any(1)
    validation = torch.tensor(footage.validation[rows], device=signal.device)
    train, check = is_known & ~validation, is_known & validation
    if not (signal.shape[1] and train.any() and check.any()):
        return False
    alone, helped = (
        (x[check] @ ridge(x[train], later[train], 1e-7) - later[check]).abs().mean() ** 2
        for x in map(with_constant, (own, more))
    )
    return bool(helped < EXPLAINED * alone)
