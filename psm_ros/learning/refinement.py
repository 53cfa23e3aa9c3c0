"""Refinement: back-propagation through time on the multi-step error (thesis 6.4.3.2)."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.learning.random_features import Draws
from psm_ros.learning.scan import STRETCH, all_beliefs, scan
from psm_ros.learning.settings import Progress
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.models.belief import BeliefFilter

STRETCHES = 32
BURN_IN = 6
POOL=8000
EVERY=4
BATCH=128
ORIGINS = 4  # in each stretch
CHECKS = 16
PATIENCE = 6  # checks without a better validation error
RATE = 0.002
FILTER_RATE = 0.5

Predictor = Callable[[Any, Timeline, Tensor, Tensor], Tensor]
"""Takes a head, the timeline, beliefs and their origins, and gives a horizon of predictions."""


class Adjustable(Protocol):
    """Parameters as a start plus `moves`, scaled so that one learning rate suits them all."""

    moves: dict[str, Tensor]

    def current(self) -> Any: ...


class Scaled:
    """Moves each named tensor in units of its own typical entry, times `rate`."""

    def __init__(self, start: Any, names: list[str], rate: float) -> None:
        self._start, self._leaves, self.rate = start, tree.leaves(start), rate
        names = [name for name in names if self._leaves[name].numel()]
        self.moves = {n: torch.zeros_like(self._leaves[n], requires_grad=True) for n in names}
        self._scales = {n: float(self._leaves[n].square().mean().sqrt()) or 1.0 for n in names}

    def current(self) -> Any:
        moved = {
            name: self._leaves[name] + self.rate * self._scales[name] * move
            for name, move in self.moves.items()
        }
        return tree.replace(self._start, moved)


class Fitted(NamedTuple):
    filter: BeliefFilter
    head: Any


def predict_head(head: Any, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    actions = timeline.future(origins)[1]
    return head.predict(beliefs, *timeline.past(origins), actions, timeline.horizon)


def refine(
    belief: Adjustable,
    head: Adjustable,
    predict: Predictor,
    timeline: Timeline,
    steps: int,
    draws: Draws,
    progress: Progress,
) -> tuple[Fitted, float]:
    """Adam on short stretches that start from stored beliefs. Keeps what validates best."""
    groups = [list(part.moves.values()) for part in (belief, head)]
    optimiser = torch.optim.Adam([move for group in groups for move in group], foreach=True)
    origins, checks = timeline.origins(), timeline.validation
    is_origin = torch.zeros_like(timeline.is_validation).index_fill(0, origins, True)
    offsets = torch.arange(-BURN_IN, ORIGINS, device=origins.device)
    per_check = -(-steps // CHECKS)
    history: list[tuple[float, Fitted]] = []
    for check in range(CHECKS + 1):
        progress("Refining", check / CHECKS)
        pool = origins
        if len(origins) > POOL:
            chosen = draws.choice(origins // STRETCH, POOL // STRETCH)
            pool = origins[torch.isin(origins // STRETCH, chosen)]
        with torch.no_grad():
            now = Fitted(belief.current(), head.current())
            beliefs = all_beliefs(now.filter, timeline, torch.cat([checks, pool]))
            error = timeline.error(predict(now.head, timeline, beliefs[checks], checks), checks)
        history.append((error, now))
        best = min(range(len(history)), key=lambda index: history[index][0])
        if check == CHECKS or check - best >= PATIENCE:
            break
        for index in range(per_check):
            done = (check + (index + 1) / per_check) / CHECKS
            optimiser.param_groups[0]["lr"] = RATE * min(done / 0.05, (1 - done) / 0.95 + 0.01)
            if index % EVERY == 0:
                rows = draws.choice(pool, STRETCHES)[:, None] + torch.arange(BURN_IN + ORIGINS).to(pool)
                rows = rows.clamp(max=len(is_origin) - timeline.horizon)
                found = scan(belief.current(), timeline, rows, beliefs[rows[:, 0]])
                at, found = rows[:, BURN_IN:].flatten(), found[:, BURN_IN:].flatten(0, 1)
            else:
                at = draws.choice(pool, BATCH)
                found = beliefs[at]
            squares = timeline.residuals(predict(head.current(), timeline, found, at), at).square().mean((1, 2))
            optimiser.zero_grad()
            ((squares * is_origin[at]).mean() + 1e-30).log().backward()
            for group in groups:
                for move in group:
                    if move.grad is not None:
                        move.grad.nan_to_num_(0.0, 0.0, 0.0)
                torch.nn.utils.clip_grad_norm_(group, 1.0)
            optimiser.step()
    import os
    if os.environ.get("TRACE"): print("   ", belief.rate, " ".join("%.3f" % (h[0]/history[0][0]) for h in history))
    return history[best][1], history[best][0] / (history[0][0] + 1e-30)
