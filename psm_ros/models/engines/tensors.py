"""Runs a model's equations under torch: on a GPU, or for many streams at once."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.recursion import forecast, step
from psm_ros.models.state import State, Weights
from psm_ros.numerics.cuda_graphs import CudaGraph

SHAPES = 8  # of forecasts, whose graphs are kept


class TensorEngine:
    """The state may have a leading dimension of streams. An update returns before it is done."""

    def __init__(self, weights: Weights, state: State, device: torch.device) -> None:
        self._device, send = device, partial(torch.tensor, device=device)
        self._weights, self._state = tree.apply(send, weights), tree.apply(send, state)
        self._d_a, self._host = len(weights.units.action_mean), state
        self._fresh = True  # whether `_host` is the state
        batch, d_o = state.level.shape[:-1], state.level.shape[-1]
        self._inputs = send(np.zeros((*batch, self._d_a + d_o)))
        self._advance = CudaGraph(self._step, device)
        self._forecasts = lru_cache(SHAPES)(partial(_forecaster, self._weights, self._state))

    @property
    def state(self) -> State:
        if not self._fresh:
            flat = torch.cat([part.double() for part in self._state], -1).cpu().numpy()
            ends = np.cumsum([part.shape[-1] for part in self._host])[:-1]
            parts = zip(np.split(flat, ends, -1), self._host, strict=True)
            self._host, self._fresh = State(*(x.astype(old.dtype) for x, old in parts)), True
        return self._host

    @state.setter
    def state(self, state: State) -> None:
        for ours, new in zip(self._state, state, strict=True):
            _send(new, ours)
        self._fresh = False

    def adopt(self, weights: Weights) -> None:
        for ours, new in tree.pairs(self._weights, weights):
            _send(new, ours)

    def update(self, action: Floats, observation: Floats) -> None:
        _send(np.concatenate([action, observation], -1), self._inputs)
        self._advance()
        self._fresh = False

    def forecast(self, actions: Floats, steps: int) -> Floats:
        inputs, work = self._forecasts(actions.shape, steps)
        _send(actions, inputs)
        return work().cpu().numpy()

    @torch.no_grad()
    def _step(self) -> None:
        action, observation = self._inputs.tensor_split([self._d_a], -1)
        new = step(self._weights, self._state, action, observation)
        torch._foreach_copy_(list(self._state), list(new))


def _forecaster(weights: Weights, state: State, shape: Any, steps: int) -> tuple[Tensor, CudaGraph]:
    actions = state.level.new_zeros(shape)

    @torch.no_grad()
    def work() -> Tensor:
        each = State(*(part.expand(*shape[:-1], -1) for part in state))
        return torch.stack(forecast(weights, each, actions, steps))

    return actions, CudaGraph(work, actions.device)


def _send(array: Floats, target: Tensor) -> None:
    """From pinned memory, a copy to a GPU does not wait for the work before it."""
    source = torch.from_numpy(np.array(array))
    target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=True)
