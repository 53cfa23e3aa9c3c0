"""Runs a model's equations under torch, which is how the filter runs on a GPU."""

import torch

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.models.recursion import forecast, step
from psm_ros.models.state import State, Weights


class TensorEngine:
    def __init__(self, weights: Weights, state: State, device: torch.device) -> None:
        self._device = device
        self._weights = tree.apply(self._send, weights)
        self.state = state

    @property
    def state(self) -> State:
        return tree.apply(lambda tensor: tensor.cpu().numpy(), self._state)

    @state.setter
    def state(self, state: State) -> None:
        self._state = tree.apply(self._send, state)

    def update(self, action: Floats, observation: Floats) -> None:
        self._state = step(self._weights, self._state, self._send(action), self._send(observation))

    def forecast(self, actions: Floats, steps: int) -> tuple[Floats, Floats]:
        mean, std = forecast(self._weights, self._state, self._send(actions), steps)
        return mean.cpu().numpy(), std.cpu().numpy()

    def _send(self, array: Floats) -> torch.Tensor:
        return torch.tensor(array, device=self._device)
