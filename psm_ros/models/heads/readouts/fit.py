"""Gives a filter its head by regression on filtered beliefs, and refines both (thesis 4.3.2)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from psm_ros.models.heads.readouts.step import LinearHead, SoftmaxHead
from psm_ros.numerics.regression import gram_of, nested_ridge
from psm_ros.training.parameters import Parameterisation, Scaled
from psm_ros.training.refinement import Effort, refine, squared
from psm_ros.training.result import KindFit, Validation, predict_mean
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress
from psm_ros.training.stages import Stages, with_constant
from psm_ros.training.timeline import Timeline, thin

MOST_SAMPLES = 10_000
RIDGE = 1e-6
FILTER_RATE, HEAD_RATE = 8.0, 3.0
USUAL_SIZE = 20  # a larger state adds up more moves in each step, so they are made smaller


def fit_readout(
    stages: Stages,
    weights: Any,
    refined: Sequence[str],
    progress: Progress,
    reads_actions: bool = True,
    symbols: Tensor | None = None,
) -> KindFit:
    """`refined` names the filter's tensors that may move. With `symbols`, the head is a softmax."""
    fold, steps = stages.fold, stages.settings.refinement_steps
    origins = thin(fold.origins(stages.history), MOST_SAMPLES)

    def fitted(beliefs: Tensor) -> Any:
        if symbols is None:
            return linear_head(fold, beliefs, origins, reads_actions)
        return softmax_head(fold, beliefs, origins, symbols)

    head = fitted(beliefs := all_beliefs(weights, fold))
    if steps and refined:
        head, weights = refine(
            Scaled(weights, refined, FILTER_RATE * min(1, USUAL_SIZE / len(weights.initial))),
            _Centred(head, beliefs[origins]),
            squared(predict_mean) if symbols is None else log_loss,
            fold,
            Effort(steps, through_time=1),
            stages.rng,
            lambda done: progress("Refining", done),
        )
        progress("Refining", 1.0)
        beliefs = all_beliefs(weights, fold)
    return KindFit(weights, head, [Validation(fold, head, beliefs)])


def linear_head(
    fold: Timeline, beliefs: Tensor, origins: Tensor, reads_actions: bool
) -> LinearHead:
    (future, actions, _), (d_o, d_a) = fold.future(origins), fold.widths
    mean, width = beliefs[origins].double().mean(0), beliefs.shape[1]
    x = with_constant(beliefs[origins] - mean).roll(1, 1)
    x = torch.cat([x, actions], 1) if reads_actions else x
    widths = 1 + width + d_a * (torch.arange(future.shape[1], device=x.device) // d_o + 1)
    penalty = RIDGE * x[:, 1 : 1 + width].square().sum() + 1e-12
    found = nested_ridge(gram_of(x), x.mT @ future, float(penalty), widths)
    return LinearHead(found[1:].mT.contiguous(), found[0] - mean @ found[1 : 1 + width])


def softmax_head(fold: Timeline, beliefs: Tensor, origins: Tensor, symbols: Tensor) -> SoftmaxHead:
    x, labels = beliefs[origins], _labels(fold, origins, symbols)
    mean, whitening = x.mean(0), _whitening(x)
    z = with_constant((x - mean) @ whitening)
    found = z.new_zeros(z.shape[1], fold.horizon * len(symbols), requires_grad=True)
    optimiser = torch.optim.LBFGS([found], max_iter=40, line_search_fn="strong_wolfe")

    def cost() -> Tensor:
        optimiser.zero_grad()
        logits = (z @ found).view(-1, len(symbols))
        total = torch.nn.functional.cross_entropy(logits, labels.flatten(), reduction="sum")
        loss = (total + found[:-1].square().sum() + 0.01 * found[-1].square().sum()) / len(z)
        loss.backward()
        return loss

    optimiser.step(cost)
    weights = whitening @ found.detach()[:-1]
    bias = (found.detach()[-1] - mean @ weights).view(fold.horizon, -1)
    by_step = weights.unflatten(1, (fold.horizon, -1)).transpose(0, 1).contiguous()
    return SoftmaxHead(by_step, bias, symbols)


def log_loss(head: SoftmaxHead, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    logits = (beliefs @ head.weights + head.bias[:, None]).permute(1, 2, 0)
    labels = _labels(timeline, origins, head.symbols)
    return torch.nn.functional.cross_entropy(logits, labels, reduction="none").mean(1)


def _labels(timeline: Timeline, origins: Tensor, symbols: Tensor) -> Tensor:
    future = timeline.future(origins)[0].unflatten(1, (timeline.horizon, -1))
    return (future @ symbols.mT - symbols.square().sum(1) / 2).argmax(2)


def _whitening(x: Tensor) -> Tensor:
    values, axes = torch.linalg.eigh(x.double().mT.cov().reshape(x.shape[1], -1))
    return (axes / (values + 1e-3 * values[-1] + 1e-12).sqrt()).float()


class _Centred(Parameterisation):
    """Moves a head as if the beliefs were centred and of unit size."""

    def __init__(self, head: Any, beliefs: Tensor) -> None:
        super().__init__(head, ("weights", "bias"))
        self._mean = beliefs.mean(0).to(head.bias)
        self._rate = HEAD_RATE / float(beliefs.var(0).sum().sqrt().clamp(min=1e-3))

    def _moved(self, moves: dict[str, Tensor]) -> Any:
        turn, start = self._rate * moves["weights"], self.start
        if isinstance(start, SoftmaxHead):
            shift = self._mean @ turn
        else:
            turn = turn * (start.weights != 0)  # which keeps later actions out
            shift = turn[:, : len(self._mean)] @ self._mean
        bias = start.bias + HEAD_RATE * moves["bias"] - shift
        return start._replace(weights=start.weights + turn, bias=bias)
