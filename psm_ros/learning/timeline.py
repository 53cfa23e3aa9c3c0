"""Training episodes laid end to end, and the windows that the regressions are made of."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core.episode import Episode
from psm_ros.models.linear import WINDOW
from psm_ros.models.units import fill_forward

VALIDATION_SHARE = 0.15
BLOCKS=6
MOST_VALIDATION_ORIGINS = 2000


class Timeline:
    """Standardised steps in one array. An *origin* is the index of the first step to predict.

    Each episode is preceded by WINDOW copies of its first step, as in a live filter, and no window
    crosses from one episode to the next. Validation steps are never the target of a regression.
    """

    def __init__(
        self,
        signals: list[Episode],
        validation: list[NDArray[np.bool_]],
        horizon: int,
        device: torch.device,
    ) -> None:
        def lay(parts: list[NDArray[np.generic]]) -> Tensor:
            padded = [np.concatenate([p[:1].repeat(WINDOW, 0), p]) for p in parts]
            return torch.tensor(np.concatenate(padded), device=device)

        self.horizon = horizon
        self.observations = lay([fill_forward(e.observations) for e in signals])
        self.actions = lay([e.actions for e in signals])
        self.known = lay([~np.isnan(e.observations) for e in signals])
        self.is_validation = lay(list(validation))
        self.position = torch.cat([torch.arange(-WINDOW, e.steps, device=device) for e in signals])
        self.validation = thin(self.origins(validation=True), MOST_VALIDATION_ORIGINS)

    @property
    def widths(self) -> tuple[int, int]:
        return self.observations.shape[1], self.actions.shape[1]

    def origins(
        self, history: int = WINDOW, steps: int | None = None, validation: bool | None = False
    ) -> Tensor:
        """Those with `history` real steps behind them and `steps` of the wanted part ahead.

        `validation=None` takes both parts.
        """
        steps = steps or self.horizon
        wanted = self.position >= history
        if validation is not None:
            wanted &= self.is_validation == validation
        return wanted.unfold(0, steps, 1).all(1).nonzero()[:, 0]

    def past(self, origins: Tensor, steps: int = WINDOW) -> tuple[Tensor, Tensor]:
        """Observations and actions before each origin, end to end, newest first."""
        rows = origins[:, None] - 1 - torch.arange(steps, device=origins.device)
        return self.observations[rows].flatten(1), self.actions[rows].flatten(1)

    def future(self, origins: Tensor, steps: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Observations, actions, and which observations are real, from each origin on."""
        rows = origins[:, None] + torch.arange(steps or self.horizon, device=origins.device)
        observations, actions = self.observations[rows].flatten(1), self.actions[rows].flatten(1)
        return observations, actions, self.known[rows].flatten(1)

    def residuals(self, predictions: Tensor, origins: Tensor) -> Tensor:
        """Of shape (origins, horizon, channels), and zero where the reading is missing."""
        actual, _, known = self.future(origins)
        return ((predictions - actual) * known).unflatten(1, (self.horizon, -1))

    def error(self, predictions: Tensor, origins: Tensor) -> float:
        """The mean squared residual; infinite if the predictions broke down."""
        return float(self.residuals(predictions, origins).square().mean().nan_to_num(np.inf))


def thin(origins: Tensor, most: int) -> Tensor:
    """At most `most` of them, evenly spread."""
    if len(origins) <= most:
        return origins
    return origins[torch.arange(most, device=origins.device) * len(origins) // most]


def spread_validation(signals: list[Episode], horizon: int) -> list[NDArray[np.bool_]]:
    """Mark blocks spread over all the data, since the end of a recording is often just rest."""
    usable = [max(0, episode.steps - WINDOW) for episode in signals]
    total = sum(usable)
    blocks = int(np.clip(VALIDATION_SHARE * total // (3 * horizon), 1, BLOCKS))
    length = max(2 * horizon, round(VALIDATION_SHARE * total / blocks))
    stride = total // blocks
    marks = (np.arange(total) - (stride - length) // 2) % stride < length
    parts = np.split(marks, np.cumsum(usable)[:-1])
    return [
        np.concatenate([np.zeros(episode.steps - len(part), bool), part])
        for episode, part in zip(signals, parts, strict=True)
    ]
