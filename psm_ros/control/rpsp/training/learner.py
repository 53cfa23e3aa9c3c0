"""Updates a network from a batch of experience, by PPO, alternating TRPO and VRPG, or VRPG."""

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, feed_forward, standardised
from psm_ros.control.rpsp.training import objective
from psm_ros.control.rpsp.training.experience import Batch
from psm_ros.control.rpsp.training.objective import THROUGH_TIME, Minibatch
from psm_ros.control.rpsp.training.parameters import RATES, Parameters
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.control.rpsp.training.trust_region import trust_region_step
from psm_ros.numerics.regression import ridge
from psm_ros.training.random_features import Rng
from psm_ros.training.stages import with_constant

EPOCHS, MINIBATCHES = 8, 8
# GAE's λ and the entropy bonus, by whether any episode has been terminated. Falls teach the critic
# quickly, but tempt the policy into gaits that only fall forward. Without them it is the reverse.
DECAY, ENTROPY = {True: 0.97, False: 0.99}, {True: 0.01, False: 0.0}
DIVERGENCE = 0.02  # that PPO's learning rate aims at in each update, times √(number of actions)
BETA = 0.1  # of the variance normalisation
PPO_STRETCHES = 64


class Learner:
    def __init__(self, learned: Parameters, settings: PolicySettings, rng: Rng) -> None:
        self._learned, self._settings, self._draws = learned, settings, rng

    def update(self, batch: Batch, gamma: float, boldness: float) -> None:
        """`boldness` scales PPO's steps, which shrink as training ends."""
        learned = self._learned
        batch = Batch(*map(learned.sent, batch))
        optimiser = self._settings.optimiser
        with torch.no_grad():
            network = learned.at(learned.actor.move, learned.filter.move)
            inputs, after = (
                standardised(network, x) for x in (batch.features, batch.next_features)
            )
            learned.kept["falls"] += int(batch.terminated.sum())
            values, decay = self._values(inputs), DECAY[self._falls] if optimiser == "ppo" else 1.0
            advantage = objective.advantages(
                batch, values, self._values(after), gamma, decay
            ).flatten()
            inputs, action, returns = (
                inputs.flatten(0, 1),
                batch.action.flatten(0, 1),
                advantage + values.flatten(),
            )
            if optimiser != "ppo":  # the baseline of algorithm 9
                padded = with_constant(inputs).double()
                learned.kept["baseline"] = (
                    ridge(padded, returns[:, None].double(), 1e-4)[:, 0].float().cpu().numpy()
                )
                advantage = returns - self._values(inputs)
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            minibatch = Minibatch(
                inputs, action, objective.log_prob(network, inputs, action), advantage
            )
        if optimiser == "ppo":
            self._proximal_epochs(network, minibatch, returns, boldness)
        elif optimiser == "alternating":
            trust_region_step(learned.actor.move, learned.actor.at, minibatch)
        self._joint_step(batch, minibatch, boldness)
        learned.rescale(batch.features.flatten(0, 1).double().cpu().numpy())

    @property
    def _falls(self) -> bool:
        return bool(self._learned.kept["falls"][0])

    def _values(self, inputs: Tensor) -> Tensor:
        learned = self._learned
        if self._settings.optimiser != "ppo":
            weights = learned.sent(learned.kept["baseline"])
            return inputs @ weights[:-1] + weights[-1]
        mean, std = learned.kept["value_scale"].tolist()
        return mean + std * feed_forward(learned.critic.at(learned.critic.move), inputs)[..., 0]

    def _proximal_epochs(
        self, old: Network, minibatch: Minibatch, returns: Tensor, boldness: float
    ) -> None:
        learned = self._learned
        scale, rate = learned.kept["value_scale"], learned.kept["rate"]
        scale += (0.1 if scale[1] else 1) * (
            np.array([float(returns.mean()), float(returns.std() + 1e-6)]) - scale
        )
        targets = (returns - float(scale[0])) / float(scale[1])
        acted, aim = (
            (feed_forward(old.actor, minibatch.inputs), old.log_std),
            DIVERGENCE * len(old.log_std) ** 0.5 * boldness,
        )
        learned.adams["actor"].param_groups[0]["lr"] = float(rate[0])
        for _ in range(EPOCHS):
            for rows in self._draws.uniform(len(targets)).argsort().chunk(MINIBATCHES):
                part = minibatch.rows(rows)
                values = feed_forward(learned.critic.at(learned.critic.move), part.inputs)[:, 0]
                acting = learned.actor.at(learned.actor.move)
                loss = (
                    objective.reward_loss(acting, part)
                    - ENTROPY[self._falls] * boldness * acting.log_std.mean()
                )
                moves = learned.actor.move, learned.critic.move
                gradients = torch.autograd.grad(
                    loss + (values - targets[rows]).square().mean(), moves
                )
                for name, gradient in zip(("actor", "critic"), gradients, strict=True):
                    learned.descend(name, gradient / gradient.norm().clamp(min=1))
        with torch.no_grad():
            moved = float(
                objective.divergence(acted, learned.actor.at(learned.actor.move), minibatch.inputs)
            )
        rate[:] = (rate * np.clip(aim / (moved + 1e-9), 0.3, 2) ** 0.5).clip(1e-5, 1e-2)

    def _joint_step(self, batch: Batch, minibatch: Minibatch, boldness: float) -> None:
        """Algorithm 9, with each loss's gradient scaled to unit variance by equation 7.8."""
        learned = self._learned
        settings, (steps, count) = self._settings, batch.reward.shape
        names = ["filter"] * (not settings.fixed_filter) + ["actor"] * (
            settings.optimiser == "vrpg"
        )
        if not names:
            return
        rows = torch.arange(steps * count, device=batch.reward.device)
        rows = rows.view(-1, THROUGH_TIME, count).transpose(0, 1).flatten(1)
        if settings.optimiser == "ppo":
            rows = rows[:, self._draws.uniform(rows.shape[1]).argsort()[:PPO_STRETCHES]]
        network, moves = (
            learned.at(learned.actor.move, learned.filter.move),
            [learned.moves[n] for n in names],
        )
        gradients = torch.stack(
            [
                torch.cat(
                    torch.autograd.grad(loss, moves, retain_graph=True, materialize_grads=True)
                )
                for loss in objective.joint_losses(network, batch, minibatch, rows)
            ]
        )
        if not gradients.isfinite().all():
            return
        variances = learned.kept["variances"]
        variances += np.where(variances > 0, BETA, 1) * (
            gradients.square().sum(1).cpu().numpy() - variances
        )
        weights = learned.sent([1, settings.prediction_weight] / np.sqrt(variances + 1e-30)).float()
        learned.adams["filter"].param_groups[0]["lr"] = RATES["filter"] * boldness
        for name, gradient in zip(
            names, (weights @ gradients).split([len(m) for m in moves]), strict=True
        ):
            learned.descend(name, gradient)
