"""Judges whether the recorded commands can teach a model what other commands would do."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.numerics.regression import ridge
from psm_ros.training.timeline import Timeline, subsample

LEAST_SWINGS = 5.0  # the distance that a command travels, in units of its range
LEAST_OWN_SHARE = 1e-3  # of a command's variance, which the other commands do not explain
LEAST_FREE_SHARE = 0.1  # of what its own past leaves open, which the readings do not explain
LAGS = 4
NAMED = 4  # commands in one caution
CURES = {
    "varied too little": "Record them moving back and forth over their range",
    "varied too little on their own": "Record them moving independently",
    "followed the readings too closely": "Add some random motion to the controller's",
}


def excitation(timeline: Timeline, names: list[str]) -> tuple[NDArray[np.bool_], tuple[str, ...]]:
    """Whether each command's effect can be learned, and a sentence for each way that some fail."""
    if not names:
        return np.zeros(0, bool), ()
    real = timeline.position > 0
    actions = timeline.actions
    travel = (actions - actions.roll(1, 0))[real].abs().sum(0)
    quiet = travel <= LEAST_SWINGS * (actions.amax(0) - actions.amin(0))

    origins = subsample(timeline.origins(LAGS, 1, None), 4000)
    lags = max(1, min(LAGS, len(origins) // (10 * sum(timeline.widths))))
    _, now, _ = timeline.future(origins, 1)
    readings, earlier, _ = timeline.past(origins, lags)
    covariance = now.mT.cov().reshape(len(names), -1)
    covariance.diagonal().add_(1e-9)
    own_variance = 1 / covariance.inverse().diagonal()
    collinear = ~quiet & (own_variance < LEAST_OWN_SHARE * covariance.diagonal())
    open_loop = _unexplained(earlier, now)
    closed_loop = _unexplained(torch.cat([earlier, readings], 1), now)
    following = ~quiet & (closed_loop < LEAST_FREE_SHARE * open_loop) & (open_loop > 1e-9)
    # Without noise a feedback law also follows from its own past, but then one reading gives it.
    static = _unexplained(timeline.past(origins, 1)[0], now)
    following |= ~quiet & (static < 1e-6)

    cautions = tuple(
        f"These commands {fault} for what-if predictions to be trusted: "
        f"{_list(names, flags)}. {cure}."
        for flags, (fault, cure) in zip((quiet, collinear, following), CURES.items(), strict=True)
        if flags.any()
    )
    # A command that never changed is never moved, so nothing need be known of it.
    learned = (actions.amax(0) == actions.amin(0)) | ~(quiet | collinear | following)
    return learned.cpu().numpy(), cautions


def _unexplained(inputs: Tensor, targets: Tensor) -> Tensor:
    """The unbiased residual variance of a linear regression."""
    x = inputs - inputs.mean(0)
    y = targets - targets.mean(0)
    return (y - x @ ridge(x, y, 1e-11)).square().sum(0) / max(len(x) - x.shape[1], 1)


def _list(names: list[str], flags: Tensor) -> str:
    chosen = [names[index] for index in np.flatnonzero(flags.cpu().numpy())]
    more = f" and {len(chosen) - NAMED} more" if len(chosen) > NAMED else ""
    return ", ".join(chosen[:NAMED]) + more
