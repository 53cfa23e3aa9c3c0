"""Fits direct linear predictors: the default model's linear path, and the ARX baseline."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from psm_ros.models.heads.arx.step import Linear, linear_inputs, predict_linear
from psm_ros.models.protocols import Window
from psm_ros.numerics.regression import gram_of, nested_ridge
from psm_ros.training.remainder import sum_terms
from psm_ros.training.timeline import Timeline, in_blocks, subsample

LAGS = (1, 2, 4, 8)  # and the whole window
PENALTIES = tuple(10.0**k for k in range(1, -11, -1))
MOST_CANDIDATES = 8
MOST_SAMPLES = 50_000


class Regression:
    """The sums of one regression of each future step on the window and the actions so far.

    A large penalty falls back to a point between the channel's mean over the window and its last
    reading, which follows any drift. `own` is the last reading's share: 1 holds the last value.
    """

    def __init__(self, timeline: Timeline, own: Tensor, more: Sequence[Tensor]) -> None:
        """`more` are the sums over the timeline's rest."""
        self._timeline, self._own, self._window = timeline, own, timeline.window
        self._checks, self._sums = _design(own, timeline, timeline.validation), list(more)
        self.add(timeline.origins())

    def add(self, origins: Tensor) -> None:
        origins = origins if self._timeline.remainder else subsample(origins, MOST_SAMPLES)
        self._sums = sum_terms([self._sums, _sums(self._own, self._timeline, origins)])
        self._count, self._gram, self._moment = int(self._sums[0]), *self._sums[1:]

    def solve(self, lags: int, penalty: float, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The columns of the design that `lags` steps of the past use, and their weights."""
        d_o, d_a = self._timeline.widths
        index = torch.arange(len(self._gram), device=targets.device)
        actions, future = 1 + self._window * d_o, 1 + self._window * (d_o + d_a)
        used = torch.cat([index[: 1 + lags * d_o], index[actions:][: lags * d_a], index[future:]])
        widths = 1 + lags * (d_o + d_a) + (targets // d_o + 1) * d_a
        gram = self._gram if lags == self._window else self._gram[used[:, None], used]
        moment = self._moment[used[:, None], targets]
        return used, nested_ridge(gram, moment, penalty * self._count, widths)

    def errors(self, lags: int, steps: list[int], penalties: Sequence[float]) -> Iterator[Tensor]:
        """For each penalty in turn, the mean squared validation error, (steps, channels)."""
        (x, y, known), chosen = self._checks, None
        targets = torch.arange(y.shape[1], device=y.device).view(self._timeline.horizon, -1)[steps]
        for penalty in penalties:
            used, weights = self.solve(lags, penalty, targets.flatten())
            chosen = x.index_select(1, used) if chosen is None else chosen
            predicted = (chosen @ weights).unflatten(1, targets.shape)
            yield ((predicted - y[:, targets]) * known[:, targets]).square().mean(0)

    def mixture(self, candidates: list[tuple[int, float]], shares: Tensor) -> Linear:
        """The sum of the candidates, each weighted by its (horizon, channels) share."""
        total = torch.zeros_like(self._moment)
        for candidate, share in zip(candidates, shares.flatten(1), strict=True):
            if len(targets := share.nonzero()[:, 0]):
                used, weights = self.solve(*candidate, targets)
                total[used[:, None], targets] += weights * share[targets]
        rows = torch.arange(len(self._own), device=total.device)
        d_o = self._timeline.widths[0]
        total[1 + rows % d_o, rows] += self._own
        lagged = 1 + rows % d_o + d_o * torch.arange(self._window, device=total.device)[:, None]
        total[lagged, rows] += (1 - self._own) / self._window
        return Linear(total[1:].mT.contiguous(), total[0].clone())


class LinearPath:
    """An average over window lengths and penalties, weighted for each channel by validation error.

    With little validation data the weights spread out, which is safer than choosing one.
    """

    def __init__(self, folds: list[Timeline]) -> None:
        first, horizon = folds[0], folds[0].horizon
        origins = subsample(first.origins(), 2000)
        last, mean = _last_and_mean(first.past(origins), horizon)
        future, last = first.future(origins)[0] - mean, last - mean
        own = ((future * last).sum(0) / last.square().sum(0).clamp(min=1e-12)).clamp(0, 1)
        more = (
            first.remainder.total("the linear path", partial(_sums, own)) if first.remainder else []
        )
        regressions = [Regression(fold, own, more) for fold in folds]

        tried: dict[tuple[int, float], Tensor] = {}
        steps, start = [horizon // 4, horizon - 1 - horizon // 8], 0
        for lags in (*(n for n in LAGS if n < first.window), first.window):
            # A longer window seldom wants a much larger penalty than the last one did.
            penalties, overall = PENALTIES[start:], []
            errors = zip(*(r.errors(lags, steps, penalties) for r in regressions), strict=True)
            for penalty, by_fold in zip(penalties, errors, strict=True):
                tried[lags, penalty] = torch.cat(by_fold).mean(0) + 1e-30
                overall.append(float(tried[lags, penalty].log().mean()))
                if overall[-1] > min(overall) + 0.03:
                    break
            good = next(i for i, error in enumerate(overall) if error <= min(overall) + 0.03)
            start = max(0, start + good - 2)
        shares = _odds(torch.stack(list(tried.values())), folds)
        # Each candidate that stays costs a factorisation.
        totals = shares.sum(1)
        popular = totals[:, None] >= totals.topk(min(len(shares), MOST_CANDIDATES))[0][-1]
        best = shares.amax(0)
        shares = shares * ((popular & (shares > 0.05 * best)) | (shares == best))
        recipe = list(tried), (shares / shares.sum(0))[:, None].expand(-1, horizon, -1)
        self.by_fold = [regression.mixture(*recipe) for regression in regressions]
        regressions[0].add(first.origins(validation=True))
        self.final = regressions[0].mixture(*recipe)


def _design(own: Tensor, timeline: Timeline, origins: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs led by a constant, targets, and which targets are real."""
    past = timeline.past(origins)
    future, actions, known = timeline.future(origins)
    x = linear_inputs(past, actions)
    last, mean = _last_and_mean(past, timeline.horizon)
    return torch.cat([torch.ones_like(x[:, :1]), x], 1), future - mean.lerp(last, own), known


def _sums(own: Tensor, timeline: Timeline, origins: Tensor | None = None) -> list[Tensor]:
    def of(rows: Tensor) -> list[Tensor]:
        x, y, _ = _design(own, timeline, rows)
        return [rows.new_tensor(len(rows)), gram_of(x), x.mT @ y]

    return sum_terms(map(of, in_blocks(timeline.origins() if origins is None else origins)))


def _last_and_mean(past: Window, horizon: int) -> tuple[Tensor, Tensor]:
    """Of each channel over the window, repeated for each step ahead."""
    window = past.observations.unflatten(1, (past.steps, -1))
    return window[:, 0].tile(horizon), window.mean(1).tile(horizon)


def _odds(errors: Tensor, folds: list[Timeline]) -> Tensor:
    """How likely each candidate, along the first axis, is to be the best, by validation error."""
    independent = sum(len(fold.validation) for fold in folds) / folds[0].horizon
    return (-0.5 * independent * errors.log()).softmax(0)


def direct(linear: Linear, timeline: Timeline, origins: Tensor) -> Tensor:
    inputs = linear_inputs(timeline.past(origins), timeline.future(origins)[1])
    return predict_linear(linear, inputs, len(linear.bias))


def fit_arx(timeline: Timeline) -> Linear:
    """The baseline: the whole window, and the best penalty for each step and channel.

    Of data beyond memory it takes only the sample, which is ample for a linear model.
    """
    d_o = timeline.widths[0]
    hold = timeline.observations.new_ones(timeline.horizon * d_o)
    regression = Regression(timeline, hold, [])
    candidates = [(timeline.window, penalty) for penalty in PENALTIES]
    errors = regression.errors(timeline.window, list(range(timeline.horizon)), PENALTIES)
    best = torch.stack(list(errors)).argmin(0)
    shares = torch.nn.functional.one_hot(best, len(candidates)).permute(2, 0, 1)
    return regression.mixture(candidates, shares)
