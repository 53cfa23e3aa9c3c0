"""Fits a model on which a policy can be tried, to data that was not recorded for that."""

from collections.abc import Sequence

import numpy as np

from psm_ros.core.columns import Columns, numbered
from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode
from psm_ros.models.fit import fit_model
from psm_ros.models.job import Job
from psm_ros.models.model import Model

READING_JITTER = 0.006  # of their spread


def fit_stand_in(
    episodes: Sequence[Episode], job: Job, unbounded: Sequence[int], action_jitter: float = 0.0
) -> Model:
    """On exact or smooth data a model leans on tiny differences, and its roll-outs blow up.

    So it is fitted with a little noise added.
    """
    readings = np.concatenate([episode.observations for episode in episodes])
    actions = np.concatenate([episode.actions for episode in episodes])
    spread = np.nanstd(readings, 0)
    changes = np.concatenate([np.diff(e.observations, axis=0) for e in episodes])
    spread[list(unbounded)] = np.nanstd(changes, 0)[list(unbounded)]
    random = np.random.default_rng(job.seed)
    noisy = [
        Episode(random.normal(e.observations, READING_JITTER * spread), e.actions) for e in episodes
    ]
    if action_jitter:
        noisy = [
            e._replace(actions=random.normal(e.actions, action_jitter * actions.std(0)))
            for e in noisy
        ]
    columns = Columns(
        numbered("observation", len(spread)), numbered("action", actions.shape[1]), []
    )
    return fit_model(Corpus.of(noisy), job, lambda *_: None, columns, unbounded).model
