"""Judges whether the recorded commands can teach a model what other commands would do."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from psm_ros.core.spec import Spec
from psm_ros.numerics.regression import ridge
from psm_ros.training.timeline import Timeline, thin

LEAST_SWINGS = 5.0  # the distance that a command travels, in units of its range
LEAST_OWN_SHARE = 1e-3  # of a command's variance, which the other commands do not explain
LEAST_FREE_SHARE = 0.1  # of what its own past leaves open, which the readings do not explain
LAGS = 4
NAMED = 4


def excitation(timeline: Timeline, spec: Spec | None) -> tuple[NDArray[np.bool_], tuple[str, ...]]:
    """Whether each command's effect can be learned, and a sentence for each way that some fail."""
    names = spec.action_names if spec else [f"action {i}" for i in range(timeline.widths[1])]
    if not names:
        return np.zeros(0, bool), ()
    real = timeline.position > 0
    actions = timeline.actions
    travel = (actions - actions.roll(1, 0))[real].abs().sum(0)
    dull = travel <= LEAST_SWINGS * (actions.amax(0) - actions.amin(0))

    origins = thin(timeline.origins(LAGS, 1, None), 4000)
    lags = max(1, min(LAGS, len(origins) // (10 * sum(timeline.widths))))
    now, (readings, earlier, _) = timeline.future(origins, 1)[1], timeline.past(origins, lags)
    covariance = now.mT.cov().reshape(len(names), -1)
    covariance.diagonal().add_(1e-9)
    tied = ~dull & (1 / covariance.inverse().diagonal() < LEAST_OWN_SHARE * covariance.diagonal())
    open_loop = _unexplained(earlier, now)
    closed_loop = _unexplained(torch.cat([earlier, readings], 1), now)
    following = ~dull & (closed_loop < LEAST_FREE_SHARE * open_loop) & (open_loop > 1e-9)
    # Without noise a feedback law also follows from its own past, but then one reading gives it.
    static = _unexplained(timeline.past(origins, 1)[0], now)
    following |= ~dull & (static < 1e-6)

    found = (
        (dull, "varied too little", "Record them moving back and forth over their range"),
        (tied, "varied too little on their own", "Record them moving independently"),
        (
            following,
            "followed the readings too closely",
            "Add some random motion to the controller's",
        ),
    )
    # A command that never changed is never moved, so nothing need be known of it.
    constant = actions.amax(0) == actions.amin(0)
    learned = constant | ~(dull | tied | following)
    return learned.cpu().numpy(), tuple(
        f"These commands {fault} for what-if predictions to be trusted: "
        f"{_list(names, flags)}. {cure}."
        for flags, fault, cure in found
        if flags.any()
    )


def _unexplained(inputs: Tensor, targets: Tensor) -> Tensor:
    """The unbiased residual variance of a linear regression."""
    x, y = inputs - inputs.mean(0), targets - targets.mean(0)
    return (y - x @ ridge(x, y, 1e-11)).square().sum(0) / max(len(x) - x.shape[1], 1)


def _list(names: list[str], flags: Tensor) -> str:
    chosen = [names[index] for index in np.flatnonzero(flags.cpu().numpy())]
    return ", ".join(chosen[:NAMED]) + (
        f" and {len(chosen) - NAMED} more" if chosen[NAMED:] else ""
    )
