"""Runs the equations under torch: on a GPU, or for many streams at once."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.numerics.cuda_graphs import CudaGraph

SHAPES = 8  # of forecasts, whose graphs are kept


class TensorEngine:
    """The state may have a leading dimension of streams. An update returns before it is done."""

    def __init__(self, weights: Any, state: Any, device: torch.device) -> None:
        send = partial(torch.tensor, device=device)
        self._weights = tree.apply(send, weights)
        self._state = tree.apply(send, state)
        self._host = state  # a copy of the state in NumPy
        self._host_is_current = True
        self._inputs = send(np.zeros((*state.steps.shape[:-1], sum(weights.widths))))
        self._advance = CudaGraph(self._step, device)
        self._forecasts = lru_cache(SHAPES)(partial(_forecaster, self._weights, self._state))

    @property
    def state(self) -> Any:
        if not self._host_is_current:
            flat = torch.cat([part.double() for part in self._state], -1).cpu().numpy()
            ends = np.cumsum([part.shape[-1] for part in self._host])[:-1]
            parts = zip(np.split(flat, ends, -1), self._host, strict=True)
            self._host = self._host._make(x.astype(old.dtype) for x, old in parts)
            self._host_is_current = True
        return self._host

    @state.setter
    def state(self, state: Any) -> None:
        for ours, new in zip(self._state, state, strict=True):
            send_to(new, ours)
        self._host_is_current = False

    def adopt(self, weights: Any) -> None:
        for ours, new in tree.pairs(self._weights, weights):
            send_to(new, ours)

    def update(self, action: Floats, observation: Floats) -> None:
        send_to(np.concatenate([observation, action], -1), self._inputs)
        self._advance()
        self._host_is_current = False

    def forecast(self, actions: Floats, steps: int) -> Floats:
        inputs, work = self._forecasts(actions.shape, steps)
        send_to(actions, inputs)
        return work().cpu().numpy()

    @torch.no_grad()
    def _step(self) -> None:
        observation, action = self._inputs.split(self._weights.widths, -1)
        new = self._weights.step(self._state, action, observation)
        torch._foreach_copy_(list(self._state), list(new))


def _forecaster(weights: Any, state: Any, shape: Any, steps: int) -> tuple[Tensor, CudaGraph]:
    actions = state.steps.new_zeros(shape)

    @torch.no_grad()
    def work() -> Tensor:
        each = tree.apply(lambda part: part.expand(*shape[:-1], -1), state)
        return torch.stack(weights.forecast(each, actions, steps))

    return actions, CudaGraph(work, actions.device)


def send_to(array: Floats, target: Tensor) -> None:
    """From pinned memory, a copy to a GPU does not wait for the work before it."""
    source = torch.from_numpy(np.array(array))
    target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=True)
