"""Runs the equations under torch: on a GPU, or for a kind that numba does not compile."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.protocols import GaussianFilter
from psm_ros.numerics.cuda_graphs import CudaGraph
from psm_ros.numerics.fusing import fused

SHAPES = 8  # of forecasts, whose graphs are kept


class TensorEngine:
    """The state may have a leading dimension of streams. An update returns before it is done."""

    def __init__(self, weights: Any, state: Any, device: torch.device) -> None:
        send = partial(torch.tensor, device=device)
        self._weights = tree.apply(send, weights)
        self._state = tree.apply(send, state)
        self._host = state  # a copy of the state in NumPy
        self._host_is_current = True
        streams = state.steps.shape[:-1]
        self._inputs = send(np.zeros((*streams, sum(weights.widths))))
        # Compiling takes a minute or two, which only the default kind's many kernels are worth.
        is_default = isinstance(weights.filter, GaussianFilter)
        step, forecast = (fused(f, device) if is_default else f for f in (_step, _forecast))
        self._advance = CudaGraph(partial(step, self._weights, self._state, self._inputs), device)
        self._advance.prepare()
        self.state = state

        @lru_cache(SHAPES)
        def forecaster(shape: tuple[int, ...]) -> tuple[Tensor, CudaGraph]:
            actions = send(np.zeros(shape))
            function = forecast if shape[:-1] == streams else _forecast
            return actions, CudaGraph(partial(function, *parts, actions), device)

        parts = self._weights, self._state
        self._forecaster = forecaster
        horizon = len(weights.monitor.intervals.usual)
        forecaster((*streams, horizon * weights.widths[1]))[1].prepare()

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
        inputs, work = self._forecaster(actions.shape)
        send_to(actions, inputs)
        return work().cpu().numpy()[..., : steps * self._weights.widths[0]]


def _step(weights: Any, state: Any, inputs: Tensor) -> None:
    observation, action = inputs.split(weights.widths, -1)
    for old, new in zip(state, weights.step(state, action, observation), strict=True):
        old.copy_(new)


def _forecast(weights: Any, state: Any, actions: Tensor) -> Tensor:
    """Of a whole horizon, so that one graph serves plans of every length."""
    each = type(state)(*[part.expand(*actions.shape[:-1], -1) for part in state])
    return torch.stack(weights.forecast(each, actions, len(weights.monitor.intervals.usual)))


def send_to(array: Floats, target: Tensor) -> None:
    """From pinned memory, a copy to a GPU does not wait for the work before it."""
    source = torch.from_numpy(np.array(array))
    target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=True)
