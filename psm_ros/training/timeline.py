"""Training episodes laid end to end, and the windows that the regressions are made of."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core.episode import Episode
from psm_ros.models.protocols import Window
from psm_ros.numerics.units import fill_forward
from psm_ros.training.settings import WINDOW
from psm_ros.training.splits import motion_of, validation_blocks

BLOCK = 2048
MOST_VALIDATION_ORIGINS = 2000
WHOLE_SHARE = 0.15  # of the windows


class Timeline:
    """Standardised steps in one array. An *origin* is the index of the first step to predict.

    Each episode is preceded by a window of copies of its first step, as in a live filter, so no
    window spans two episodes. Validation steps are never the target of a regression.
    """

    def __init__(
        self,
        signals: list[Episode],
        horizon: int,
        device: torch.device,
        discrete: bool = False,
        window: int = WINDOW,
    ) -> None:
        self.horizon = horizon
        self.device = device
        self.discrete = discrete
        self.window = window
        self.observations = self.lay([fill_forward(e.observations) for e in signals])
        self.actions = self.lay([e.actions for e in signals])
        self.known = self.lay([~np.isnan(e.observations) for e in signals])
        self.position = torch.cat([torch.arange(-window, e.steps, device=device) for e in signals])
        self.is_validation = torch.zeros_like(self.position, dtype=torch.bool)
        self.validation = self.position[:0]
        self.remainder: Any = None  # see `remainder.py`; None if this is all the data

    def lay(self, parts: list[NDArray[Any]]) -> Tensor:
        """A value for each step, from an array for each episode."""
        padded = [np.concatenate([p[:1].repeat(self.window, 0), p]) for p in parts]
        return torch.tensor(np.concatenate(padded), device=self.device)

    def folds(self, count: int) -> list["Timeline"]:
        """Views of the same data, each with different blocks set aside for validation."""
        usable = (self.position >= self.window).nonzero()[:, 0]
        views = [copy.copy(self) for _ in range(count)]
        moving = motion_of([to_numpy(self.observations[usable])])
        for view, blocks in zip(views, validation_blocks(moving, self.horizon, count), strict=True):
            view.is_validation = torch.zeros_like(self.is_validation)
            for start, stop in blocks:
                view.is_validation[usable[start:stop]] = True
            origins = view.origins(validation=True)
            view.validation = subsample(origins, MOST_VALIDATION_ORIGINS // count)
        return views

    def on_cpu(self) -> "Timeline":
        view = copy.copy(self)
        vars(view).update({name: x.cpu() for name, x in vars(self).items() if torch.is_tensor(x)})
        view.device = torch.device("cpu")
        return view

    @property
    def widths(self) -> tuple[int, int]:
        return self.observations.shape[1], self.actions.shape[1]

    def origins(
        self, history: int | None = None, steps: int | None = None, validation: bool | None = False
    ) -> Tensor:
        """The origins with `history` real steps behind them and `steps` of the wanted part ahead.

        `validation=None` takes both parts. Windows that hold a filled-in reading are left out,
        as long as enough others remain.
        """
        steps = steps or self.horizon
        history = self.window if history is None else history
        wanted = self.position >= history
        if validation is not None:
            wanted &= self.is_validation == validation
        if len(wanted) < steps:
            return self.position[:0]
        found = wanted.unfold(0, steps, 1).all(1).nonzero()[:, 0]
        gaps = (~self.known.all(1)).cumsum(0)
        whole = found[gaps[found + steps - 1] == gaps[found - history]]
        return whole if len(whole) > WHOLE_SHARE * len(found) else found

    def past(self, origins: Tensor, steps: int | None = None) -> Window:
        """Observations and actions before each origin, end to end, newest first."""
        steps = steps or self.window
        rows = origins[:, None] - torch.arange(1, steps + 1, device=self.device)
        return Window(_gather(self.observations, rows), _gather(self.actions, rows), steps)

    def future(self, origins: Tensor, steps: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Observations, actions, and which observations are real, from each origin on."""
        rows = origins[:, None] + torch.arange(steps or self.horizon, device=self.device)
        known = _gather(self.known, rows)
        return _gather(self.observations, rows), _gather(self.actions, rows), known

    def residuals(self, predictions: Tensor, origins: Tensor) -> Tensor:
        """Of shape (origins, horizon, channels), and zero where the reading is missing."""
        actual, _, known = self.future(origins)
        return ((predictions - actual) * known).unflatten(1, (self.horizon, -1))

    def error(self, predictions: Tensor, origins: Tensor) -> float:
        """The mean squared residual; infinite if the predictions broke down."""
        return float(self.residuals(predictions, origins).square().mean().nan_to_num(np.inf))


def _gather(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).view(len(rows), rows.shape[1] * table.shape[1])


def subsample(origins: Tensor, most: int) -> Tensor:
    """At most `most` of the rows, evenly spread."""
    if len(origins) <= most:
        return origins
    return origins[torch.arange(most, device=origins.device) * len(origins) // most]


def in_blocks(origins: Tensor) -> Sequence[Tensor]:
    """The origins, few enough at a time for their windows to stay small."""
    return origins.split(BLOCK) if len(origins) else ()


def in_runs(origins: Tensor, most: int, length: int) -> Tensor:
    """About `most` origins, as evenly spread rows of `length` neighbours."""
    length = min(length, len(origins))
    starts = torch.arange(0, len(origins) - length + 1, length, device=origins.device)
    return origins.unfold(0, length, 1)[subsample(starts, max(1, most // length))]


def to_numpy(array: Tensor | np.ndarray) -> np.ndarray:
    return np.array(array.detach().cpu().numpy() if torch.is_tensor(array) else array, order="C")
