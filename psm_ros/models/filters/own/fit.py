"""Fits a user's own class of filter. See docs/family.md."""

from typing import Any

import torch

from psm_ros.core import tree
from psm_ros.core.errors import InputError
from psm_ros.models.heads.readouts.fit import fit_readout
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages
from psm_ros.training.timeline import Timeline

HISTORY = 5
FUTURE = 5
MOST_SAMPLES = 10_000


def fit(kind: Any, timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    [fold] = timeline.folds(1)
    stages = Stages(fold, settings, rng, HISTORY, FUTURE, MOST_SAMPLES)
    weights = kind.fit(stages)
    if not isinstance(weights, kind):
        raise InputError(f"{kind.__name__}.fit must return a {kind.__name__}, not {weights!r:.60}")
    tensors = {n: torch.as_tensor(x, device=fold.device) for n, x in tree.flat(weights).items()}
    weights = tree.apply(lambda x: x.detach().float().contiguous(), tree.replace(weights, tensors))
    sample = stages.windows_of(7)
    beliefs = weights.initial.expand(len(sample.action), *weights.initial.shape)
    new = weights.update(beliefs, sample.action.float(), sample.observation.float())
    if weights.initial.ndim != 1 or getattr(new, "shape", None) != beliefs.shape:
        raise InputError(
            f"{kind.__name__}.initial must be a vector, and update must return a tensor of the "
            "belief's shape, with any leading dimensions"
        )
    reads_actions = getattr(kind, "reads_actions", True)
    return fit_readout(stages, weights, getattr(kind, "refined", ()), progress, reads_actions)
