"""A model's update, prediction and estimate, with nothing kept between calls."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from psm_ros.core.devices import torch_device
from psm_ros.core.errors import InputError
from psm_ros.models.cameras.balance import Merger
from psm_ros.models.flat_state import flattened
from psm_ros.models.monitor.widening import Widening
from psm_ros.models.pure.step import PureStep, as_tensors
from psm_ros.models.recursion import standard_commands
from psm_ros.models.roll_outs.step import can_roll_out, imagined, roll_out
from psm_ros.models.state import State
from psm_ros.models.targets.readout import estimates
from psm_ros.numerics.ops import mat, vec

if TYPE_CHECKING:
    from psm_ros.models.model import Model


class PureModel(PureStep):
    """Made by `Model.pure`. Without images, its methods also take a batch in front."""

    def __init__(self, model: "Model", device: str = "cpu") -> None:
        place = torch_device(device)
        models = [model, model.blind[0]] if model.blind else [model]
        super().__init__(model, [one.weights for one in models], place)
        self._parts = [_Part(one, place) for one in models]
        self._merger = model.blind and as_tensors(Merger.of(model.blind[1], model.sizes[0]), place)
        plan = self.inputs["action"].repeat(model.horizon, 1)
        self.inputs |= {"next_actions": plan} | self._images
        self.outputs = ["next_state", "mean", "std"]
        self.outputs += ["estimate", "estimate_std"] * bool(model.target_names)

    def forward(
        self, state: Tensor, action: Tensor, observation: Tensor, plan: Tensor, *images: Tensor
    ) -> tuple[Tensor, ...]:
        state = self.update(state, action, observation, *images)
        found = state, *self.predict(state, plan)
        return (*found, *self.estimate(state)) if "estimate" in self.outputs else found

    def update(self, state: Tensor, action: Tensor, observation: Tensor, *images: Tensor) -> Tensor:
        """The next state. Without images, the observation holds the cameras' outputs."""
        observations = [self.with_codes(observation, images)]
        if self._merger:
            observations.append(observations[0][..., self._merger.columns])
        each = zip(self._parts, self.states_in(state), observations, strict=True)
        return flattened([part.weights.step(one, action, seen) for part, one, seen in each])

    def predict(self, state: Tensor, next_actions: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation, each (steps, observations)."""
        states = self.states_in(state)
        mean, std = self._parts[0].predict(states[0], next_actions)
        if not self._merger:
            return mean, std
        blind_mean, blind_std = self._parts[1].predict(states[1], next_actions)
        age = states[0].age[..., None, :]
        merged = self._merger.readings
        return merged(age, mean, blind_mean), merged(age, std, blind_std)

    def estimate(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """The targets' mean and standard deviation."""
        states = self.states_in(state)
        found = [part.estimate(one) for part, one in zip(self._parts, states, strict=True)]
        return self._merger.targets(states[0].age, *found) if self._merger else found[0]


class _Part:
    """A model with cameras and other sensors has two."""

    def __init__(self, model: "Model", device: torch.device) -> None:
        self.weights = as_tensors(model.weights, device)
        self._widening = as_tensors(Widening.of(model.weights), device)
        self._coasting = model.coasting and as_tensors(model.coasting, device)
        self._horizon = model.horizon

    def predict(self, state: State, actions: Tensor) -> tuple[Tensor, Tensor]:
        weights = self.weights
        steps = actions.shape[-2]
        padding = actions.new_zeros(
            (*actions.shape[:-2], -steps % self._horizon, actions.shape[-1])
        )
        plan = vec(torch.cat([actions, padding], -2))
        if steps <= self._horizon:
            mean, std = (mat(one, steps) for one in weights.forecast(state, plan, steps))
        elif can_roll_out(weights):
            start = imagined(weights, state, with_targets=False)
            outlook = roll_out(weights, start, standard_commands(weights.units, plan), steps, False)
            mean = mat(outlook.mean, steps) + start.origin[..., None, :]
            std = mat(outlook.std, steps)
        else:
            raise InputError(f"for this kind it reaches {self._horizon} steps ahead, not {steps}")
        return mean, self._widening.of_forecast(state, std)

    def estimate(self, state: State) -> tuple[Tensor, Tensor]:
        return estimates(self.weights.estimator, self._widening, self._coasting, state)
