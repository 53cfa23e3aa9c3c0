"""Gives a filter its head by regression on filtered beliefs, and refines both (thesis 4.3.2)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from psm_ros.models.heads.readouts.step import LinearHead, SoftmaxHead
from psm_ros.models.protocols import Filter
from psm_ros.numerics.regression import gram_of, nested_ridge
from psm_ros.training.parameters import Parameterisation, Scaled
from psm_ros.training.refinement import refine, squared_error
from psm_ros.training.result import KindFit, Validation, predict_mean
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress
from psm_ros.training.stages import Stages, with_constant
from psm_ros.training.timeline import Timeline, subsample

MOST_SAMPLES = 10_000
RIDGE = 1e-6
FILTER_RATE = 8.0
HEAD_RATE = 3.0
USUAL_SIZE = 20  # a larger state adds up more moves in each step, so they are made smaller


def fit_readout(
    stages: Stages,
    weights: Filter,
    refined: Sequence[str],
    progress: Progress,
    reads_actions: bool = True,
    symbols: Tensor | None = None,
) -> KindFit:
    """`refined` names the filter's tensors that may move. With `symbols`, the head is a softmax."""
    fold = stages.fold
    steps = stages.settings.refinement_steps
    origins = subsample(fold.origins(stages.history), MOST_SAMPLES)
    beliefs = all_beliefs(weights, fold)
    head: LinearHead | SoftmaxHead
    if symbols is None:
        head = _fit_linear(fold, beliefs[origins], origins, reads_actions)
    else:
        head = _fit_softmax(fold, beliefs[origins], origins, symbols)
    if steps and refined:
        head, weights = refine(
            Scaled(weights, refined, FILTER_RATE * min(1, USUAL_SIZE / len(weights.initial))),
            _Centred(head, beliefs[origins]),
            squared_error(predict_mean) if symbols is None else _log_loss,
            fold,
            steps,
            stages.rng,
            lambda done: progress("Refining", done),
        )
        progress("Refining", 1.0)
        beliefs = all_beliefs(weights, fold)
    return KindFit(weights, head, [Validation(fold, head, beliefs)])


def _fit_linear(fold: Timeline, states: Tensor, origins: Tensor, reads_actions: bool) -> LinearHead:
    future, actions, _ = fold.future(origins)
    d_o, d_a = fold.widths
    mean = states.double().mean(0)
    width = len(mean)
    x = with_constant(states - mean).roll(1, 1)
    x = torch.cat([x, actions], 1) if reads_actions else x
    widths = 1 + width + d_a * (torch.arange(future.shape[1], device=x.device) // d_o + 1)
    penalty = RIDGE * x[:, 1 : 1 + width].square().sum() + 1e-12
    found = nested_ridge(gram_of(x), x.mT @ future, float(penalty), widths)
    return LinearHead(found[1:].mT.contiguous(), found[0] - mean @ found[1 : 1 + width])


def _fit_softmax(fold: Timeline, states: Tensor, origins: Tensor, symbols: Tensor) -> SoftmaxHead:
    labels = _labels(fold, origins, symbols)
    mean = states.mean(0)
    values, axes = torch.linalg.eigh(states.double().mT.cov().reshape(len(mean), -1))
    whitening = (axes / (values + 1e-3 * values[-1] + 1e-12).sqrt()).float()
    z = with_constant((states - mean) @ whitening)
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


def _log_loss(head: SoftmaxHead, timeline: Timeline, beliefs: Tensor, origins: Tensor) -> Tensor:
    logits = (beliefs @ head.weights + head.bias[:, None]).permute(1, 2, 0)
    labels = _labels(timeline, origins, head.symbols)
    return torch.nn.functional.cross_entropy(logits, labels, reduction="none").mean(1)


def _labels(timeline: Timeline, origins: Tensor, symbols: Tensor) -> Tensor:
    future = timeline.future(origins)[0].unflatten(1, (timeline.horizon, -1))
    return (future @ symbols.mT - symbols.square().sum(1) / 2).argmax(2)


class _Centred(Parameterisation):
    """Moves a head as if the beliefs were centred and of unit size."""

    def __init__(self, head: LinearHead | SoftmaxHead, beliefs: Tensor) -> None:
        super().__init__(head, ("weights", "bias"))
        self._mean = beliefs.mean(0).to(head.bias)
        self._rate = HEAD_RATE / float(beliefs.var(0).sum().sqrt().clamp(min=1e-3))

    def _moved(self, moves: dict[str, Tensor]) -> LinearHead | SoftmaxHead:
        start = self.start
        change = self._rate * moves["weights"]
        if isinstance(start, SoftmaxHead):
            shift = self._mean @ change
        else:
            change = change * (start.weights != 0)  # which keeps later actions out
            shift = change[:, : len(self._mean)] @ self._mean
        bias = start.bias + HEAD_RATE * moves["bias"] - shift
        return start._replace(weights=start.weights + change, bias=bias)
