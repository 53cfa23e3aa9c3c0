"""One gradient step of refinement. Its shapes are fixed, so on a GPU it is one CUDA graph."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from psm_ros.numerics.cuda_graphs import CudaGraph
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng
from psm_ros.training.scan import scan
from psm_ros.training.timeline import Timeline

WEIGHT_DECAY = 0.2
STRETCHES = 24  # in a batch
BURN_IN = 6  # steps that start each stretch, and are not scored
ORIGINS = 4  # in each stretch

Loss = Callable[[Any, Timeline, Tensor, Tensor], Tensor]
"""Takes a head, a timeline, beliefs and their origins, and gives a positive loss for each."""


class Pool(NamedTuple):
    """What batches are drawn from."""

    timeline: Timeline
    origins: Tensor
    beliefs: Tensor
    scored: Tensor  # the origins that a loss may count


class Descent:
    """AdamW on minibatches. `parts` are the head and the filter."""

    def __init__(self, parts: list[Parameterisation], loss: Loss, rng: Rng) -> None:
        self._parts = parts
        self._loss = loss
        self._rng = rng
        self._graphed = rng.device.type == "cuda"
        self._optimiser = torch.optim.AdamW(
            [part.move for part in parts],
            torch.zeros((), device=rng.device) if self._graphed else 0.0,
            weight_decay=WEIGHT_DECAY,
            fused=True,
            capturable=self._graphed,
        )
        self._places = torch.zeros(STRETCHES, dtype=torch.float64, device=rng.device)
        self._descend: Callable[[], Any] = lambda: None

    def draw_from(self, pool: Pool) -> None:
        counts = torch.zeros_like(pool.timeline.is_validation).index_fill(0, pool.scored, True)
        self._descend = CudaGraph(partial(self._descend_in, pool, counts), self._rng.device)

    def step(self, rate: float) -> None:
        self._places.copy_(self._rng.uniform(STRETCHES))
        group = self._optimiser.param_groups[0]
        group["lr"] = group["lr"].fill_(rate) if self._graphed else rate
        self._descend()

    def _descend_in(self, pool: Pool, counts: Tensor) -> None:
        starts = pool.origins[(self._places * len(pool.origins)).long()]
        rows = starts[:, None] + torch.arange(BURN_IN + ORIGINS, device=starts.device)
        rows = rows.clamp(max=len(pool.beliefs) - pool.timeline.horizon)
        weights = self._parts[1].at(self._parts[1].move)
        beliefs = scan(weights, pool.timeline, rows, pool.beliefs[starts])[:, BURN_IN:].flatten(
            0, 1
        )
        at = rows[:, BURN_IN:].flatten()
        losses = self._loss(self._parts[0].at(self._parts[0].move), pool.timeline, beliefs, at)
        self._optimiser.zero_grad()
        ((losses * counts[at]).mean() + 1e-30).log().backward()
        for part in self._parts:
            if (gradient := part.move.grad) is not None:
                gradient.nan_to_num_(0.0, 0.0, 0.0).div_(gradient.norm().clamp(min=1))
        self._optimiser.step()
