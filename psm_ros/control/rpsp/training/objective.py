"""The policy gradient's terms: advantages, the surrogate loss, the KL, and the joint loss."""

from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, expected_signal, feed_forward, standardised
from psm_ros.control.rpsp.training.rollouts import Rollout
from psm_ros.training.scan import prepared

CLIP_RANGE = 0.2
BPTT_STEPS = 8  # of back-propagation through time


class Minibatch(NamedTuple):
    """A row for each of some steps of a rollout."""

    inputs: Tensor  # standardised features
    action: Tensor
    log_prob: Tensor  # under the policy that acted
    advantage: Tensor  # standardised

    def rows(self, index: Tensor) -> "Minibatch":
        return Minibatch(*(column[index] for column in self))


def advantages(
    rollout: Rollout, values: Tensor, next_values: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimation. With a λ of 1, the reward to go less the baseline."""
    td_errors = rollout.reward + gamma * next_values * ~rollout.terminated - values
    discounts = (gamma * gae_lambda * ~rollout.done).cpu().numpy()
    estimates = td_errors.cpu().numpy()
    for step in reversed(range(len(estimates) - 1)):
        estimates[step] += discounts[step] * estimates[step + 1]
    return values.new_tensor(estimates)


def log_prob(network: Network, inputs: Tensor, action: Tensor) -> Tensor:
    """The log probability density of each action, up to a constant."""
    z = (action - feed_forward(network.actor, inputs)) * (-network.log_std).exp()
    return -0.5 * z.square().sum(-1) - network.log_std.sum()


def surrogate_loss(network: Network, minibatch: Minibatch, clip: float = CLIP_RANGE) -> Tensor:
    """PPO's. At the policy that acted, its gradient is that of thesis equation 7.4."""
    inputs, action, old_log_prob, advantage = minibatch
    ratio = (log_prob(network, inputs, action) - old_log_prob).clamp(max=20).exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def mean_kl(old: Network, new: Network, inputs: Tensor) -> Tensor:
    """KL(old ‖ new) between the two Gaussian policies."""
    shift = feed_forward(old.actor, inputs) - feed_forward(new.actor, inputs)
    squares = (2 * old.log_std).exp() + shift.square()
    kl = new.log_std - old.log_std + 0.5 * squares * (-2 * new.log_std).exp() - 0.5
    return kl.sum(-1).mean()


def joint_losses(
    network: Network, rollout: Rollout, batch: Minibatch, rows: Tensor
) -> tuple[Tensor, Tensor]:
    """The surrogate and prediction losses (thesis equation 7.7), differentiable in the filter.

    The filter runs again over `rows`, which index the flat rollout and are (steps, sequences).
    """
    steps = Rollout(*(column.flatten(0, 1)[rows] for column in rollout))
    psr = network.filter
    update, actions, signals = prepared(psr, steps.applied, steps.signal)
    priors = []
    posteriors = [steps.belief[0]]
    for episode_start, a, o in zip(steps.episode_start, actions, signals, strict=True):
        priors.append(torch.where(episode_start[:, None], psr.initial, posteriors[-1]))
        posteriors.append(update(priors[-1], a, o))
    errors = expected_signal(network, torch.stack(priors), steps.applied) - steps.signal
    features = torch.cat([torch.stack(posteriors[1:]), steps.features[..., len(psr.initial) :]], 2)
    minibatch = batch.rows(rows)._replace(inputs=standardised(network, features))
    return surrogate_loss(network, minibatch), errors.square().mean()
