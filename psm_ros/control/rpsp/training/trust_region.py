"""One TRPO step on the reactive policy (thesis algorithm 7)."""

from collections.abc import Callable

import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, feed_forward
from psm_ros.control.rpsp.training.objective import Minibatch, divergence, reward_loss

RADIUS = 0.01  # in KL
DAMPING = 0.1
ITERATIONS = 10


def trust_region_step(
    move: Tensor, network_at: Callable[[Tensor], Network], minibatch: Minibatch
) -> None:
    """Changes `move`, the policy's parameters as one vector."""

    def loss(at: Tensor) -> Tensor:
        return reward_loss(network_at(at), minibatch, torch.inf)

    network = network_at(move)
    old = feed_forward(network.actor, minibatch.inputs).detach(), network.log_std.detach()
    [gradient] = torch.autograd.grad(before := loss(move), move)
    [slope] = torch.autograd.grad(
        divergence(old, network, minibatch.inputs), move, create_graph=True
    )

    def curved(vector: Tensor) -> Tensor:
        return torch.autograd.grad(slope @ vector, move, retain_graph=True)[0] + DAMPING * vector

    # Conjugate gradients.
    step, residual, direction = torch.zeros_like(gradient), -gradient, -gradient
    for _ in range(ITERATIONS):
        size, product = residual @ residual, curved(direction)
        length = size / (direction @ product + 1e-20)
        step, residual = step + length * direction, residual - length * product
        direction = residual + (residual @ residual) / (size + 1e-20) * direction
    step = step * (2 * RADIUS / (step @ curved(step) + 1e-20)).sqrt()
    with torch.no_grad():
        for shrink in range(10):
            trial = move + step * 0.5**shrink
            if (
                loss(trial) < before
                and divergence(old, network_at(trial), minibatch.inputs) <= RADIUS
            ):
                move.copy_(trial)
                return
