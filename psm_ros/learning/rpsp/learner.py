"""Updates a network from a batch of experience, by PPO, alternating TRPO and VRPG, or VRPG."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.network import Network, perceive, standardised
from psm_ros.core import tree
from psm_ros.core.model_file import Arrays
from psm_ros.learning.moves import Plain, Scaled
from psm_ros.learning.random_features import Draws
from psm_ros.learning.rpsp import objective
from psm_ros.learning.rpsp.experience import Batch
from psm_ros.learning.rpsp.objective import THROUGH_TIME, Lesson
from psm_ros.learning.rpsp.settings import PolicySettings
from psm_ros.learning.rpsp.start import LEARNED, as_arrays, perceptron, with_scales
from psm_ros.learning.rpsp.trust_region import trust_region_step
from psm_ros.numerics.regression import ridge

EPOCHS, MINIBATCHES, DECAY = 8, 8, 0.97
DIVERGENCE = 0.02  # that PPO's learning rate aims at in each update, times √(number of actions)
RATES = {"actor": 1e-3, "critic": 2e-3, "filter": 3e-3}
ENTROPY = 0.01  # keeps it exploring, past gaits that only fall forward
VRPG_RATE = 3e-3
BETA = 0.1  # of the variance normalisation
PPO_STRETCHES = 64


class Learner:
    """All that it has learned is in `arrays`, from which it can go on."""

    def __init__(
        self, network: Network, settings: PolicySettings, draws: Draws, seen: int = 0
    ) -> None:
        """The network's scales count as those of `seen` steps."""
        self._settings, self._draws, self._start = settings, draws, network
        start, width = tree.apply(torch.from_numpy, network), len(network.feature_mean)
        critic = perceptron(width, 1, 0.1, draws)
        self._critic = Plain(critic, critic._fields)
        self._actor = Plain(start, [*tree.leaves(start.actor, "actor."), "log_std"])
        self._filter = Scaled(start, ["predictor", *(f"filter.{name}" for name in LEARNED)], 1.0)
        parts = {"actor": self._actor, "critic": self._critic, "filter": self._filter}
        rates = RATES | ({"actor": VRPG_RATE} if settings.optimiser == "vrpg" else {})
        self._moves = {name: part.move for name, part in parts.items()}
        self._adams = {
            n: torch.optim.Adam([m], rates[n], fused=True) for n, m in self._moves.items()
        }
        mean, std = network.feature_mean.astype(float), 1 / network.feature_gain.astype(float)
        self._kept: Arrays = {
            "moments": np.array([mean, mean**2 + std**2]),  # of the features
            "count": np.array([float(seen)]),
            "value_scale": np.array([0.0, 0.0]),
            "variances": np.zeros(2),  # of the two losses' gradients
            "rate": np.array([rates["actor"]]),
            "baseline": np.zeros(width + 1, np.float32),
        }

    @property
    def network(self) -> Network:
        with torch.no_grad():
            return as_arrays(self._at(self._actor.move, self._filter.move))

    def update(self, batch: Batch, gamma: float, boldness: float) -> None:
        """`boldness` scales PPO's steps, which shrink as training ends."""
        optimiser = self._settings.optimiser
        with torch.no_grad():
            network = self._at(self._actor.move, self._filter.move)
            inputs, after = (
                standardised(network, x) for x in (batch.features, batch.next_features)
            )
            values, decay = self._values(inputs), DECAY if optimiser == "ppo" else 1.0
            advantage = objective.advantages(
                batch, values, self._values(after), gamma, decay
            ).flatten()
            inputs, action, returns = (
                inputs.flatten(0, 1),
                batch.action.flatten(0, 1),
                advantage + values.flatten(),
            )
            if optimiser != "ppo":  # the baseline of algorithm 9
                padded = torch.nn.functional.pad(inputs, (0, 1), value=1.0).double()
                self._kept["baseline"] = (
                    ridge(padded, returns[:, None].double(), 1e-4)[:, 0].float().numpy()
                )
                advantage = returns - self._values(inputs)
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            lesson = Lesson(
                inputs, action, objective.log_chance(network, inputs, action), advantage
            )
        if optimiser == "ppo":
            self._proximal_epochs(network, lesson, returns, boldness)
        elif optimiser == "alternating":
            trust_region_step(self._actor.move, self._actor.at, lesson)
        self._joint_step(batch, lesson, boldness)
        self._rescale(batch.features.flatten(0, 1).double().numpy())

    def _at(self, actor: Tensor, moved: Tensor) -> Network:
        acting, mean, square = self._actor.at(actor), *self._kept["moments"]
        scales = with_scales(self._start, mean, (square - mean**2).clip(0))
        return self._filter.at(moved)._replace(
            actor=acting.actor,
            log_std=acting.log_std,
            feature_mean=torch.from_numpy(scales.feature_mean),
            feature_gain=torch.from_numpy(scales.feature_gain),
        )

    def _values(self, inputs: Tensor) -> Tensor:
        if self._settings.optimiser != "ppo":
            weights = torch.from_numpy(self._kept["baseline"])
            return inputs @ weights[:-1] + weights[-1]
        mean, std = self._kept["value_scale"].tolist()
        return mean + std * perceive(self._critic.at(self._critic.move), inputs)[..., 0]

    def _proximal_epochs(
        self, old: Network, lesson: Lesson, returns: Tensor, boldness: float
    ) -> None:
        scale, rate = self._kept["value_scale"], self._kept["rate"]
        scale += (0.1 if scale[1] else 1) * (
            np.array([returns.mean(), returns.std() + 1e-6]) - scale
        )
        targets = (returns - float(scale[0])) / float(scale[1])
        acted, aim = (
            (perceive(old.actor, lesson.inputs), old.log_std),
            DIVERGENCE * len(old.log_std) ** 0.5 * boldness,
        )
        self._adams["actor"].param_groups[0]["lr"] = float(rate[0])
        for _ in range(EPOCHS):
            for rows in self._draws.uniform(len(targets)).argsort().chunk(MINIBATCHES):
                part = lesson.rows(rows)
                values = perceive(self._critic.at(self._critic.move), part.inputs)[:, 0]
                acting = self._actor.at(self._actor.move)
                loss = (
                    objective.reward_loss(acting, part) - ENTROPY * boldness * acting.log_std.mean()
                )
                moves = self._actor.move, self._critic.move
                gradients = torch.autograd.grad(
                    loss + (values - targets[rows]).square().mean(), moves
                )
                for name, gradient in zip(("actor", "critic"), gradients, strict=True):
                    self._descend(name, gradient / gradient.norm().clamp(min=1))
        with torch.no_grad():
            moved = float(
                objective.divergence(acted, self._actor.at(self._actor.move), lesson.inputs)
            )
        rate[:] = (rate * np.clip(aim / (moved + 1e-9), 0.3, 2) ** 0.5).clip(1e-5, 1e-2)

    def _joint_step(self, batch: Batch, lesson: Lesson, boldness: float) -> None:
        """Algorithm 9, with each loss's gradient scaled to unit variance by equation 7.8."""
        settings, (steps, count) = self._settings, batch.reward.shape
        names = ["filter"] * (not settings.fixed_filter) + ["actor"] * (
            settings.optimiser == "vrpg"
        )
        if not names:
            return
        rows = torch.arange(steps * count).view(-1, THROUGH_TIME, count).transpose(0, 1).flatten(1)
        if settings.optimiser == "ppo":
            rows = rows[:, self._draws.uniform(rows.shape[1]).argsort()[:PPO_STRETCHES]]
        network, moves = (
            self._at(self._actor.move, self._filter.move),
            [self._moves[n] for n in names],
        )
        gradients = torch.stack(
            [
                torch.cat(
                    torch.autograd.grad(loss, moves, retain_graph=True, materialize_grads=True)
                )
                for loss in objective.joint_losses(network, batch, lesson, rows)
            ]
        )
        if not gradients.isfinite().all():
            return
        variances = self._kept["variances"]
        variances += np.where(variances > 0, BETA, 1) * (
            gradients.square().sum(1).numpy() - variances
        )
        weights = torch.tensor([1, settings.prediction_weight] / np.sqrt(variances + 1e-30)).float()
        self._adams["filter"].param_groups[0]["lr"] = RATES["filter"] * boldness
        for name, gradient in zip(
            names, (weights @ gradients).split([len(m) for m in moves]), strict=True
        ):
            self._descend(name, gradient)

    def _descend(self, name: str, gradient: Tensor) -> None:
        self._moves[name].grad = gradient.nan_to_num(0, 0, 0)
        self._adams[name].step()

    def _rescale(self, features: Any) -> None:
        moments, count = self._kept["moments"], self._kept["count"]
        count += len(features)
        moments += (
            len(features) / count * (np.array([features.mean(0), (features**2).mean(0)]) - moments)
        )

    def arrays(self) -> Arrays:
        found = (
            self._kept
            | tree.leaves(self._start, "start.")
            | tree.leaves(self._critic.start, "value.")
        )
        for name, move in self._moves.items():
            state = {"move": move, **self._adams[name].state[move]}
            found |= {f"{name}.{key}": tensor for key, tensor in state.items()}
        return {n: x.detach().numpy() if torch.is_tensor(x) else x for n, x in found.items()}

    @classmethod
    def restored(cls, arrays: Arrays, settings: PolicySettings, draws: Draws) -> "Learner":
        learner = cls(tree.build(Network, arrays, "start."), settings, draws)
        learner._kept = {name: arrays[name].copy() for name in learner._kept}
        with torch.no_grad():
            for name, tensor in tree.leaves(learner._critic.start, "value.").items():
                tensor.copy_(torch.tensor(arrays[name]))
            for name, move in learner._moves.items():
                state = {
                    k.partition(".")[2]: torch.tensor(x)
                    for k, x in arrays.items()
                    if k.startswith(f"{name}.")
                }
                move.copy_(state.pop("move"))
                learner._adams[name].state[move] = {
                    k: x.squeeze() if k == "step" else x for k, x in state.items()
                }
        return learner
