"""An RPSP policy as a pure function of one flat state."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from psm_ros.control.rpsp.network import from_unit, to_unit
from psm_ros.models.flat_state import flattened
from psm_ros.models.pure.step import PureStep, as_tensors

if TYPE_CHECKING:
    from psm_ros.control.rpsp.policy import RpspPolicy


class PurePolicy(PureStep):
    def __init__(self, policy: "RpspPolicy") -> None:
        cpu = torch.device("cpu")
        super().__init__(policy, [policy.network], cpu)
        self._network = as_tensors(policy.network, cpu)
        self.inputs |= self._images
        self.outputs = ["next_state", "next_action"]

    def forward(
        self, state: Tensor, action: Tensor, observation: Tensor, *images: Tensor
    ) -> tuple[Tensor, Tensor]:
        network = self._network
        [before] = self.states_in(state)
        after = network.step(before, to_unit(network, action), self.with_codes(observation, images))
        return flattened([after]), from_unit(network, after.action)
