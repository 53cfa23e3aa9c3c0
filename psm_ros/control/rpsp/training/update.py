"""Updates a network from a rollout, by PPO, by TRPO and VRPG in turn, or by VRPG alone."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import standardised
from psm_ros.control.rpsp.training import objective
from psm_ros.control.rpsp.training.objective import BPTT_STEPS, Minibatch, mean_kl, surrogate_loss
from psm_ros.control.rpsp.training.rollouts import Rollout
from psm_ros.control.rpsp.training.state import LEARNING_RATES, TrainingState
from psm_ros.numerics.regression import ridge
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng
from psm_ros.training.stages import with_constant

EPOCHS = 8
MINIBATCHES = 8
# Both depend on whether any episode has terminated. Terminations teach the critic quickly, but
# tempt the policy into gaits that only fall forward. Without them it is the reverse.
GAE_LAMBDA = {True: 0.97, False: 0.99}
ENTROPY_BONUS = {True: 0.01, False: 0.0}
TARGET_KL = 0.02  # that PPO's learning rate aims at in each update, times √(number of actions)
MAX_KL = 0.01  # of a TRPO step
DAMPING = 0.1
CG_ITERATIONS = 10
BETA = 0.1  # of the variance normalisation
PPO_SEQUENCES = 64  # that the filter's gradient is taken over


def update(state: TrainingState, rollout: Rollout, gamma: float, scale: float, rng: Rng) -> None:
    """`scale` is the step-size scale of PPO and of the filter, which falls as training ends."""
    rollout = Rollout(*map(state.to_device, rollout))
    optimiser = state.settings.optimiser
    terminations = state.statistics["falls"]
    terminations += int(rollout.terminated.sum())
    terminates = bool(terminations[0])
    with torch.no_grad():
        network = state.network()
        inputs = standardised(network, rollout.features)
        values = _values(state, inputs)
        next_values = _values(state, standardised(network, rollout.next_features))
        gae_lambda = GAE_LAMBDA[terminates] if optimiser == "ppo" else 1.0
        advantage = objective.advantages(rollout, values, next_values, gamma, gae_lambda).flatten()
        returns = advantage + values.flatten()
        inputs = inputs.flatten(0, 1)
        action = rollout.action.flatten(0, 1)
        if optimiser != "ppo":  # the baseline of thesis algorithm 9
            baseline = ridge(with_constant(inputs).double(), returns[:, None].double(), 1e-4)
            state.statistics["baseline"] = baseline[:, 0].float().cpu().numpy()
            advantage = returns - _values(state, inputs)
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        batch = Minibatch(inputs, action, objective.log_prob(network, inputs, action), advantage)
    if optimiser == "ppo":
        _ppo_epochs(state, batch, returns, ENTROPY_BONUS[terminates], scale, rng)
    elif optimiser == "alternating":
        _trust_region_step(state.actor, batch)
    _joint_step(state, rollout, batch, scale, rng)
    state.rescale(rollout.features.flatten(0, 1).double().cpu().numpy())


def _values(state: TrainingState, inputs: Tensor) -> Tensor:
    if state.settings.optimiser != "ppo":
        weights = state.to_device(state.statistics["baseline"])
        return inputs @ weights[:-1] + weights[-1]
    mean, std = state.statistics["value_scale"].tolist()
    return mean + std * state.standardised_values(inputs)


def _ppo_epochs(
    state: TrainingState, batch: Minibatch, returns: Tensor, bonus: float, scale: float, rng: Rng
) -> None:
    """Train the actor and the critic, then adapt the learning rate to the KL that this gave."""
    value_scale = state.statistics["value_scale"]
    measured = np.array([float(returns.mean()), float(returns.std() + 1e-6)])
    value_scale += (0.1 if value_scale[1] else 1) * (measured - value_scale)
    targets = (returns - float(value_scale[0])) / float(value_scale[1])
    old = state.actor.at(state.actor.move.detach())
    learning_rate = state.statistics["rate"]
    state.adams["actor"].param_groups[0]["lr"] = float(learning_rate[0])
    for _ in range(EPOCHS):
        for rows in rng.uniform(len(targets)).argsort().chunk(MINIBATCHES):
            minibatch = batch.rows(rows)
            values = state.standardised_values(minibatch.inputs)
            actor = state.actor.at(state.actor.move)
            loss = surrogate_loss(actor, minibatch) - bonus * scale * actor.log_std.mean()
            loss = loss + (values - targets[rows]).square().mean()
            gradients = torch.autograd.grad(loss, [state.actor.move, state.critic.move])
            for name, gradient in zip(("actor", "critic"), gradients, strict=True):
                state.descend(name, gradient / gradient.norm().clamp(min=1))
    kl = mean_kl(old, state.actor.at(state.actor.move.detach()), batch.inputs)
    ratio = TARGET_KL * len(old.log_std) ** 0.5 * scale / (float(kl) + 1e-9)
    learning_rate[:] = (learning_rate * np.clip(ratio, 0.3, 2) ** 0.5).clip(1e-5, 1e-2)


def _trust_region_step(actor: Parameterisation, batch: Minibatch) -> None:
    """TRPO (thesis algorithm 7): a natural gradient step, with a backtracking line search."""
    move = actor.move
    old = actor.at(move.detach())
    old_loss = surrogate_loss(actor.at(move), batch, torch.inf)
    [gradient] = torch.autograd.grad(old_loss, move)
    kl = mean_kl(old, actor.at(move), batch.inputs)
    [kl_slope] = torch.autograd.grad(kl, move, create_graph=True)

    def fisher_product(vector: Tensor) -> Tensor:
        return torch.autograd.grad(kl_slope @ vector, move, retain_graph=True)[0] + DAMPING * vector

    step = torch.zeros_like(gradient)
    residual = direction = -gradient
    for _ in range(CG_ITERATIONS):
        squared_norm = residual @ residual
        product = fisher_product(direction)
        length = squared_norm / (direction @ product + 1e-20)
        step = step + length * direction
        residual = residual - length * product
        direction = residual + (residual @ residual) / (squared_norm + 1e-20) * direction
    step = step * (2 * MAX_KL / (step @ fisher_product(step) + 1e-20)).sqrt()
    with torch.no_grad():
        for halvings in range(10):
            trial = move + step * 0.5**halvings
            network = actor.at(trial)
            loss = surrogate_loss(network, batch, torch.inf)
            if loss < old_loss and mean_kl(old, network, batch.inputs) <= MAX_KL:
                move.copy_(trial)
                return


def _joint_step(
    state: TrainingState, rollout: Rollout, batch: Minibatch, scale: float, rng: Rng
) -> None:
    """Thesis algorithm 9, with each loss's gradient scaled to unit variance by equation 7.8."""
    names = [] if state.settings.fixed_filter else ["filter"]
    if state.settings.optimiser == "vrpg":
        names.append("actor")
    if not names:
        return
    rows = torch.arange(rollout.reward.numel(), device=rollout.reward.device)
    rows = rows.view(-1, BPTT_STEPS, rollout.reward.shape[1]).transpose(0, 1).flatten(1)
    if state.settings.optimiser == "ppo":
        rows = rows[:, rng.uniform(rows.shape[1]).argsort()[:PPO_SEQUENCES]]
    moves = [state.moves[name] for name in names]
    losses = objective.joint_losses(state.network(), rollout, batch, rows)
    grad = partial(torch.autograd.grad, retain_graph=True, materialize_grads=True)
    gradients = torch.stack([torch.cat(grad(loss, moves)) for loss in losses])
    if not gradients.isfinite().all():
        return
    variances = state.statistics["variances"]
    squared_norms = gradients.square().sum(1).cpu().numpy()
    variances += np.where(variances > 0, BETA, 1) * (squared_norms - variances)
    weights = [1, state.settings.prediction_weight] / np.sqrt(variances + 1e-30)
    combined = state.to_device(weights).float() @ gradients
    state.adams["filter"].param_groups[0]["lr"] = LEARNING_RATES["filter"] * scale
    for name, gradient in zip(names, combined.split([len(move) for move in moves]), strict=True):
        state.descend(name, gradient)
