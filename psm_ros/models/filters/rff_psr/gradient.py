"""The gradient of the filter's loss through long windows.

Automatic differentiation would take a dozen small operations for each step in turn. Here the filter
runs forwards and its adjoint backwards, both compiled. That gives the gradient by each step's
prior, and torch takes it to the parameters for all steps at once.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.episode import Floats, Integers
from psm_ros.models.filters.rff_psr.adjoint import Adjoint
from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.models.regressor.layer import activation_slope
from psm_ros.models.transition import Transition, advance, expected_readings, slow_part
from psm_ros.numerics.compiling import scan_rows
from psm_ros.training.scan import step_rows
from psm_ros.training.timeline import Timeline, to_numpy

STREAMS = 4
WINDOW = 256  # steps that the gradient goes back
STREAM_STEPS = 1000  # on average, before a stream starts afresh somewhere else
BURN_IN = 16  # steps after a start that are not scored
ORIGINS = 384  # of multi-step predictions, in each batch
MOST_AHEAD = 20  # steps
STATE_PENALTY = 0.04  # on half the square of each hidden state
SMOOTHING = 0.05  # of the multi-step errors' variance


class Streams:
    """Filters that move through the training data a window at a time, and keep their beliefs."""

    def __init__(self, fold: Timeline, initial: Floats, random: np.random.Generator) -> None:
        """`fold` is on the CPU."""
        self._fold = fold
        self._random = random
        self._rows = step_rows(fold)
        self._scored = ((fold.position >= BURN_IN) & ~fold.is_validation).numpy()
        self._ahead = min(fold.horizon, MOST_AHEAD)
        origins = fold.origins(BURN_IN, self._ahead).numpy()
        self._is_origin = np.isin(np.arange(len(self._rows)), origins)
        self._starts = np.zeros(STREAMS, int)
        self._beliefs = np.tile(initial, (STREAMS, 1))
        self._fresh = np.ones(STREAMS, bool)
        self._variance: Tensor | None = None

    def backward(self, weights: ExtendedKalman) -> None:
        """Add the gradient of the loss in the next windows to whatever `weights` is made from.

        The loss is the log loss of each reading, the log of each channel's multi-step error, and a
        penalty on the hidden states.
        """
        arrays = tree.apply(to_numpy, weights)
        steps, warm, beliefs = self._advance(arrays)
        rough = tree.apply(Tensor.float, weights)
        n = weights.size

        # The multi-step error depends on the parameters directly, and through the origins' means.
        eligible = np.flatnonzero(self._is_origin[steps] & warm)
        chosen = self._random.permutation(eligible)[:ORIGINS]
        pulls = np.zeros((len(steps), n))
        if len(chosen):
            means = torch.tensor(beliefs[chosen, :n], dtype=torch.float32, requires_grad=True)
            self._ahead_loss(rough, means, torch.from_numpy(steps[chosen])).backward(
                retain_graph=True
            )
            pulls[chosen] = means.grad

        # Unchecked, a hidden state creeps off as a clock, by which to learn the recording by heart.
        hidden = slice(len(arrays.reading_noise), n)
        pulls[:, hidden] += STATE_PENALTY * beliefs[:, hidden] / len(steps)

        scored = self._scored[steps] & warm
        rows = np.column_stack([beliefs, scored / max(scored.sum(), 1), pulls, self._rows[steps]])
        sizes = n + n * n, n, n * n, n * n, n, len(arrays.reading_noise)
        last = np.zeros(sum(sizes))
        runs = [scan_rows(Adjoint(arrays), last, w[::-1])[:0:-1] for w in np.split(rows, STREAMS)]
        found = torch.from_numpy(np.concatenate(runs, dtype=np.float32))
        _, by_mean, by_jacobian, *_ = found.split(sizes, 1)
        inputs = (
            torch.from_numpy(beliefs[:, :n]).float(),
            self._fold.actions[torch.from_numpy(steps)].float(),
        )
        noises = torch.cat([rough.process_noise, rough.drift_gain, rough.reading_noise])
        surrogate = (
            (advance(rough.transition, *inputs) * by_mean).sum()
            + _jacobian_products(rough.transition, torch.cat(inputs, 1), by_jacobian)
            + noises @ found[:, -len(noises) :].sum(0)
        )
        surrogate.backward()

    def _advance(self, arrays: ExtendedKalman) -> tuple[Integers, NDArray[np.bool_], Floats]:
        """The steps of all the windows, whether each is past the burn-in, and its belief before."""
        self._fresh |= self._random.random(STREAMS) < WINDOW / STREAM_STEPS
        elsewhere = self._random.integers(len(self._rows), size=STREAMS)
        starts = np.where(self._fresh, elsewhere, self._starts + WINDOW)
        steps = (starts[:, None] + np.arange(WINDOW)) % len(self._rows)
        warm = ~self._fresh[:, None] | (np.arange(WINDOW) >= BURN_IN)
        first = np.where(self._fresh[:, None], arrays.initial, self._beliefs)
        runs = [scan_rows(arrays, *run) for run in zip(first, self._rows[steps], strict=True)]
        self._starts = starts
        self._beliefs = np.array([run[-1] for run in runs])
        self._fresh[:] = False
        return steps.ravel(), warm.ravel(), np.vstack([run[:-1] for run in runs])

    def _ahead_loss(self, weights: ExtendedKalman, means: Tensor, origins: Tensor) -> Tensor:
        errors = squared_errors(weights, self._fold, means, origins, self._ahead)
        measured = errors.detach() + 1e-12
        self._variance = measured if self._variance is None else self._variance
        self._variance = self._variance.lerp(measured, SMOOTHING).where(
            measured < 1e6, self._variance
        )
        return 0.5 * (errors / self._variance).sum()


def _jacobian_products(model: Transition, inputs: Tensor, factors: Tensor) -> Tensor:
    """The sum of each step's Jacobian times its factors, without the time of forming them all."""
    n = len(model.bias)
    slopes = activation_slope(inputs @ model.frequencies + model.phases)
    each_feature = (model.frequencies[:n].mT[:, :, None] * model.readout[:, None]).flatten(1)
    slow = slow_part(model, inputs[:, :n])
    blocks = model.coupling.view(slow.shape[1], -1, n)
    by_slow = (inputs.mT @ factors[:, -slow.shape[1] * n :]).unflatten(1, (-1, n)).transpose(0, 1)
    return (
        (slopes.mT @ factors * each_feature).sum()
        + factors.sum(0) @ model.linear[:n].flatten()
        + (slow.mT @ factors * blocks[:, :n].flatten(1)).sum()
        + (by_slow * blocks).sum()
    )


def squared_errors(
    weights: ExtendedKalman, fold: Timeline, means: Tensor, origins: Tensor, steps: int
) -> Tensor:
    """The mean square of each tracked channel's errors, up to `steps` ahead of the origins."""
    actual, actions, known = fold.future(origins, steps)
    selection = weights.selection
    path = expected_readings(weights.transition, means, actions.to(means), steps, selection.mT)
    squares = ((path - actual.to(path)) * known).square()
    return squares.view(-1, len(selection)).mean(0) @ selection
