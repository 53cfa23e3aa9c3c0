"""What the optimisers work on: advantages, the Gaussian policy's surrogate, and the joint loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, expected_signal, feed_forward, standardised
from psm_ros.control.rpsp.training.experience import Batch
from psm_ros.models.filters.rff_psr.step import condition
from psm_ros.numerics.features import embed

CLIP = 0.2
THROUGH_TIME = 8  # steps of back-propagation


class Minibatch(NamedTuple):
    """A row for each step of a batch."""

    inputs: Tensor  # standardised features
    action: Tensor
    log_prob: Tensor  # under the policy that acted
    advantage: Tensor  # standardised

    def rows(self, index: Tensor | slice) -> "Minibatch":
        return Minibatch(*(column[index] for column in self))


def advantages(
    batch: Batch, values: Tensor, next_values: Tensor, gamma: float, decay: float
) -> Tensor:
    """Generalised advantage estimation. With a decay of 1, the reward to go less the baseline."""
    errors = (batch.reward + gamma * next_values * ~batch.terminated - values).cpu().numpy()
    carried, found = (gamma * decay * ~batch.ended).cpu().numpy(), np.zeros_like(errors[0])
    for step in reversed(range(len(errors))):
        found = errors[step] = errors[step] + carried[step] * found
    return values.new_tensor(errors)


def log_prob(network: Network, inputs: Tensor, action: Tensor) -> Tensor:
    """Up to a constant."""
    z = (action - feed_forward(network.actor, inputs)) * (-network.log_std).exp()
    return -0.5 * z.square().sum(-1) - network.log_std.sum()


def reward_loss(network: Network, minibatch: Minibatch, clip: float = CLIP) -> Tensor:
    """PPO's surrogate. At the policy that acted, its gradient is that of equation 7.4."""
    ratio = (
        (log_prob(network, minibatch.inputs, minibatch.action) - minibatch.log_prob)
        .clamp(max=20)
        .exp()
    )
    return -torch.minimum(
        ratio * minibatch.advantage, ratio.clamp(1 - clip, 1 + clip) * minibatch.advantage
    ).mean()


def divergence(old: tuple[Tensor, Tensor], network: Network, inputs: Tensor) -> Tensor:
    """The mean KL from the policy with this mean and log standard deviation."""
    (mean, log_std), new = old, network.log_std
    squares = (2 * log_std).exp() + (mean - feed_forward(network.actor, inputs)).square()
    return (new - log_std + 0.5 * squares * (-2 * new).exp() - 0.5).sum(-1).mean()


def joint_losses(
    network: Network, batch: Batch, minibatch: Minibatch, rows: Tensor
) -> tuple[Tensor, Tensor]:
    """Both terms of equation 7.7, with the filter run again over `rows`, (steps, stretches)."""
    flat, weights = Batch(*(column.flatten(0, 1)[rows] for column in batch)), network.filter
    phi_a, phi_o = (
        embed(weights.action_features, flat.applied),
        embed(weights.observation_features, flat.signal),
    )
    before, after = [], [flat.belief[0]]
    for fresh, a, o in zip(flat.fresh, phi_a, phi_o, strict=True):
        before.append(torch.where(fresh[:, None], weights.initial, after[-1]))
        after.append(condition(weights, before[-1], a, o))
    errors = expected_signal(network.predictor, torch.stack(before), phi_a) - flat.signal
    features = torch.cat([torch.stack(after[1:]), flat.features[..., len(weights.initial) :]], 2)
    again = minibatch.rows(rows)._replace(inputs=standardised(network, features))
    return reward_loss(network, again), errors.square().mean()
