"""A filter as a start plus moves, each scaled so that one learning rate suits them all."""

from collections.abc import Callable

import torch
from torch import Tensor

from psm_ros.models.filters.rff_psr.start import LEAST_NOISE
from psm_ros.models.filters.rff_psr.step import SLOW_STEPS, ExtendedKalman
from psm_ros.models.transition import Transition

SLOW_RATE = 0.006
NOISE_RATE = 3.0  # on the logarithm of a standard deviation
CORRELATION_RATE = 0.5
WEIGHT_RIDGE = 5.0
FIRST_MOVE = 0.05
SMALL_WEIGHT = 0.2
SMALL_FREQUENCY = 0.1


class Moves:
    """The moves are matrices: into the features, out to the state, of coupling, noise and scales.

    The transition stays linear in the slow states. So the filter has only one value of them to
    settle on, and can follow them beyond the few values that training holds.
    """

    def __init__(self, start: ExtendedKalman, means: Tensor) -> None:
        """`means` are the start's, as (runs, consecutive steps, n)."""
        self._start = start
        n = start.size
        noise = start.process_noise.view(n, n)
        self._noise_std = noise.diagonal().sqrt()
        correlation = noise / self._noise_std.outer(self._noise_std)
        self._correlation = torch.linalg.cholesky(correlation + 1e-4 * torch.eye(n))
        # The transition has to be as precise as the noise, and to move as far as the state does.
        change = means.diff(dim=1).std((0, 1)).maximum(self._noise_std)
        self._rates = (self._noise_std * change).sqrt()
        slow = slice(n - len(SLOW_STEPS), n)
        self._rates[slow] = SLOW_RATE
        inputs, features = start.transition.frequencies.shape
        self._not_slow = noise.new_ones(inputs, 1)
        self._not_slow[slow] = 0
        coupled = self._not_slow * self._not_slow[:n].mT
        self._coupling_rates = self._rates * coupled.repeat(len(SLOW_STEPS), 1)
        scales = 2 * n + len(start.reading_noise)
        shapes = [(inputs + 1, features), (inputs + features + 1, n), self._coupling_rates.shape]
        shapes += [(n, n), (1, scales)]
        self.tensors = [noise.new_zeros(shape, requires_grad=True) for shape in shapes]

    def scatter(self, noise: Callable[[torch.Size], Tensor]) -> None:
        """Give the nonlinear terms small weights, without which they would get no gradient."""
        for weights in self._nonlinear_weights():
            weights.detach().add_(FIRST_MOVE * noise(weights.shape))

    def penalty(self, sparsity: float) -> Tensor:
        """A prior on the nonlinear terms, in nats. A robot's laws have few, each of few variables.

        `sparsity`, from 0 to 1, turns on the part that pulls small weights to zero.
        """
        outer = torch.cat(self._nonlinear_weights()).square()
        inner = (self._start.transition.frequencies + self.tensors[0][:-1]).square()
        sparse = 2 * (outer / SMALL_WEIGHT**2).log1p().sum()
        sparse = sparse + (inner / SMALL_FREQUENCY**2).log1p().sum()
        return WEIGHT_RIDGE * outer.sum() + sparsity * sparse

    def _nonlinear_weights(self) -> tuple[Tensor, Tensor]:
        return self.tensors[1][len(self._start.transition.linear) : -1], self.tensors[2]

    def filter_at(self, moves: list[Tensor]) -> ExtendedKalman:
        inner, outer, coupling, correlation, scales = moves
        start = self._start
        old = start.transition
        linear, readout, bias = (outer * self._rates).split([len(old.linear), len(old.readout), 1])
        transition = Transition(
            old.linear + linear,
            old.coupling + coupling * self._coupling_rates,
            old.frequencies + inner[:-1] * self._not_slow,
            old.phases + inner[-1],
            old.readout + readout,
            old.bias + bias[0],
        )
        drift, process, reading = scales[0].tensor_split([start.size, 2 * start.size])
        std = self._noise_std * (NOISE_RATE * process).exp()
        root = std[:, None] * (self._correlation + CORRELATION_RATE * correlation)
        return start._replace(
            transition=transition,
            process_noise=(root @ root.mT).flatten(),
            reading_noise=start.reading_noise * (2 * NOISE_RATE * reading).exp() + LEAST_NOISE,
            drift_gain=start.drift_gain + drift,
        )
