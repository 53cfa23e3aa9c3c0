"""What a checkpoint holds of training: parameters, their optimisers, and running statistics."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, feed_forward
from psm_ros.control.rpsp.training.initialisation import learned_names, perceptron, with_scales
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.core.files.migrations import Arrays
from psm_ros.training.parameters import Parameterisation, Scaled
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import to_numpy

LEARNING_RATES = {"actor": 1e-3, "critic": 2e-3, "filter": 3e-3}
VRPG_RATES = LEARNING_RATES | {"actor": 3e-3}


class TrainingState:
    def __init__(self, network: Network, settings: PolicySettings, rng: Rng, seen: int = 0) -> None:
        """The network's feature scales weigh as much as `seen` steps of new data."""
        self.settings = settings
        self.to_device = partial(torch.as_tensor, device=rng.device)
        self._start = network
        start = tree.apply(self.to_device, network)
        critic = perceptron(len(network.feature_mean), 1, 0.1, rng)
        self.critic = Parameterisation(critic, critic._fields)
        self.actor = Parameterisation(start, [*tree.leaves(start.actor, "actor."), "log_std"])
        names = [f"filter.{name}" for name in learned_names(network.filter)]
        self.filter = Scaled(start, ["predictor", *names], 1.0)
        rates = VRPG_RATES if settings.optimiser == "vrpg" else LEARNING_RATES
        self.moves: dict[str, Tensor] = {name: getattr(self, name).move for name in rates}
        self.adams = {n: torch.optim.Adam([m], rates[n], fused=True) for n, m in self.moves.items()}
        mean = network.feature_mean.astype(float)
        std = 1 / network.feature_gain.astype(float)
        self.statistics: Arrays = {  # by their names in a checkpoint
            "moments": np.array([mean, mean**2 + std**2]),  # of the features
            "count": np.array([float(seen)]),  # of the steps in those moments
            "falls": np.zeros(1),  # the number of terminated episodes
            "value_scale": np.zeros(2),  # the mean and standard deviation of the returns
            "variances": np.zeros(2),  # of the two losses' gradients
            "rate": np.array([rates["actor"]]),  # PPO's learning rate
            "baseline": np.zeros(len(mean) + 1, np.float32),  # a linear value function
        }

    def network(self) -> Network:
        """The present network, as tensors that are differentiable in the moves."""
        mean, square = self.statistics["moments"]
        scales = with_scales(self._start, mean, (square - mean**2).clip(0))
        policy = self.actor.at(self.actor.move)
        return self.filter.at(self.filter.move)._replace(
            actor=policy.actor,
            log_std=policy.log_std,
            feature_mean=self.to_device(scales.feature_mean),
            feature_gain=self.to_device(scales.feature_gain),
        )

    def standardised_values(self, inputs: Tensor) -> Tensor:
        return feed_forward(self.critic.at(self.critic.move), inputs)[..., 0]

    def descend(self, name: str, gradient: Tensor) -> None:
        self.moves[name].grad = gradient.nan_to_num(0, 0, 0)
        self.adams[name].step()

    def rescale(self, features: Floats) -> None:
        """Add rows of features to the running moments that standardise them."""
        moments = self.statistics["moments"]
        measured = np.array([features.mean(0), (features**2).mean(0)])
        self.statistics["count"] += len(features)
        moments += len(features) / self.statistics["count"] * (measured - moments)

    def arrays(self) -> Arrays:
        named = tree.leaves(self._start, "start.") | tree.leaves(self.critic.start, "value.")
        for name, move in self.moves.items():
            state = {"move": move, **self.adams[name].state[move]}
            named |= {f"{name}.{key}": tensor for key, tensor in state.items()}
        return {name: to_numpy(x) for name, x in (self.statistics | named).items()}

    @torch.no_grad()
    def restore(self, arrays: Arrays) -> None:
        """Load the result of `arrays`. This state must have been made from the same network."""
        self.statistics = {name: arrays[name].copy() for name in self.statistics}
        for name, tensor in tree.leaves(self.critic.start, "value.").items():
            tensor.copy_(torch.tensor(arrays[name]))
        for name, move in self.moves.items():
            # A file holds Adam's scalar step count as a vector of one.
            stored = {k.partition(".")[2]: x for k, x in arrays.items() if k.startswith(f"{name}.")}
            state = {k: torch.tensor(x, device=move.device).squeeze() for k, x in stored.items()}
            move.copy_(state.pop("move"))
            self.adams[name].state[move] = state
