"""All that training has learned, in a form that can be stored and taken up again."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.control.rpsp.training.start import as_arrays, perceptron, with_scales
from psm_ros.core import tree
from psm_ros.core.files.migrations import Arrays
from psm_ros.models.filters.rff_psr.two_stage import LEARNED
from psm_ros.training.parameters import Plain, Scaled
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import to_numpy

RATES = {"actor": 1e-3, "critic": 2e-3, "filter": 3e-3}
VRPG_RATE = 3e-3


class Parameters:
    def __init__(self, network: Network, settings: PolicySettings, rng: Rng, seen: int = 0) -> None:
        """The network's scales count as those of `seen` steps."""
        self._start, self.sent = network, partial(torch.as_tensor, device=rng.device)
        start, width = tree.apply(self.sent, network), len(network.feature_mean)
        critic = perceptron(width, 1, 0.1, rng)
        self.critic = Plain(critic, critic._fields)
        self.actor = Plain(start, [*tree.leaves(start.actor, "actor."), "log_std"])
        self.filter = Scaled(start, ["predictor", *(f"filter.{name}" for name in LEARNED)], 1.0)
        parts = {"actor": self.actor, "critic": self.critic, "filter": self.filter}
        rates = RATES | ({"actor": VRPG_RATE} if settings.optimiser == "vrpg" else {})
        self.moves = {name: part.move for name, part in parts.items()}
        self.adams = {n: torch.optim.Adam([m], rates[n], fused=True) for n, m in self.moves.items()}
        mean, std = network.feature_mean.astype(float), 1 / network.feature_gain.astype(float)
        self.kept: Arrays = {
            "moments": np.array([mean, mean**2 + std**2]),  # of the features
            "count": np.array([float(seen)]),
            "falls": np.zeros(1),  # episodes that were terminated
            "value_scale": np.array([0.0, 0.0]),
            "variances": np.zeros(2),  # of the two losses' gradients
            "rate": np.array([rates["actor"]]),
            "baseline": np.zeros(width + 1, np.float32),
        }

    @property
    def network(self) -> Network:
        with torch.no_grad():
            return as_arrays(self.at(self.actor.move, self.filter.move))

    def at(self, actor: Tensor, moved: Tensor) -> Network:
        acting, mean, square = self.actor.at(actor), *self.kept["moments"]
        scales = with_scales(self._start, mean, (square - mean**2).clip(0))
        return self.filter.at(moved)._replace(
            actor=acting.actor,
            log_std=acting.log_std,
            feature_mean=self.sent(scales.feature_mean),
            feature_gain=self.sent(scales.feature_gain),
        )

    def descend(self, name: str, gradient: Tensor) -> None:
        self.moves[name].grad = gradient.nan_to_num(0, 0, 0)
        self.adams[name].step()

    def rescale(self, features: Any) -> None:
        moments, count = self.kept["moments"], self.kept["count"]
        count += len(features)
        moments += (
            len(features) / count * (np.array([features.mean(0), (features**2).mean(0)]) - moments)
        )

    def arrays(self) -> Arrays:
        found = (
            self.kept
            | tree.leaves(self._start, "start.")
            | tree.leaves(self.critic.start, "value.")
        )
        for name, move in self.moves.items():
            state = {"move": move, **self.adams[name].state[move]}
            found |= {f"{name}.{key}": tensor for key, tensor in state.items()}
        return {name: to_numpy(x) for name, x in found.items()}

    @classmethod
    def restored(cls, arrays: Arrays, settings: PolicySettings, device: Any) -> "Parameters":
        found = cls(tree.build(Network, arrays, "start."), settings, Rng(0, device))
        found.kept = {name: arrays[name].copy() for name in found.kept}
        with torch.no_grad():
            for name, tensor in tree.leaves(found.critic.start, "value.").items():
                tensor.copy_(torch.tensor(arrays[name]))
            for name, move in found.moves.items():
                state = {
                    k.partition(".")[2]: torch.tensor(x, device=device)
                    for k, x in arrays.items()
                    if k.startswith(f"{name}.")
                }
                move.copy_(state.pop("move"))
                found.adams[name].state[move] = {
                    k: x.squeeze() if k == "step" else x for k, x in state.items()
                }
        return found
