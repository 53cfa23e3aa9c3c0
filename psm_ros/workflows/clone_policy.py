"""`psm clone-policy`: a policy that imitates the commands in bags."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.control.rpsp.training.cloning import clones, cloning_error
from psm_ros.control.rpsp.training.rehearsal import best_of, closed_loop_error
from psm_ros.control.stand_in import fit_stand_in
from psm_ros.core.corpus import Corpus
from psm_ros.core.devices import torch_device
from psm_ros.core.errors import InputError, check_whole
from psm_ros.core.files.outputs import Output
from psm_ros.data.frames import all_episodes
from psm_ros.models.cameras.fit import fit_cameras
from psm_ros.models.cameras.stream import with_codes
from psm_ros.models.coverage.ranges import Coverage, action_change
from psm_ros.models.job import Job
from psm_ros.training.settings import Progress
from psm_ros.training.splits import hold_out, read_sample
from psm_ros.workflows.survey import Survey

ACTION_JITTER = 0.03  # of their spread


class Cloned(NamedTuple):
    """Its figures are of held-out data."""

    path: Path
    closed_loop_error: float
    is_telling: bool  # whether that error was any different for other policies
    errors: dict[str, float]  # of each command, as a share of its variance


def clone_policy(found: Survey, output: Output, seed: int, progress: Progress) -> Cloned:
    check_whole("seed", seed, 0, 2**31)
    spec = found.spec.model_copy(update={"targets": []})
    if not spec.actions:
        raise InputError("there are no commands to clone; list them under 'actions' in a spec")
    corpus, held_out = hold_out(Corpus.of(all_episodes(found.recordings, spec)), 10, spec.period_s)
    job = Job(horizon=1, seed=seed)
    cameras = fit_cameras(read_sample(corpus, 1, None)[0], spec, job, torch_device("cpu"), progress)
    training = [with_codes(episode, spec, cameras) for episode in corpus.load()]
    held_out = [with_codes(episode, spec, cameras) for episode in held_out]
    unbounded = spec.unbounded_columns
    candidates = list(clones(training, unbounded, seed, progress))
    model = fit_stand_in(training, Job(seed=seed, quick=True), unbounded, ACTION_JITTER)
    network, is_telling = best_of(candidates, model, training)
    readings = np.concatenate([episode.observations for episode in training])
    bounded = ~network.relative
    coverage = Coverage(
        np.where(bounded, np.nanmin(readings, 0), -np.inf),
        np.where(bounded, np.nanmax(readings, 0), np.inf),
        action_change(training),
        np.ones(len(spec.action_names), bool),
    )
    path = output.destination()
    RpspPolicy(network=network, spec=spec, cameras=cameras, coverage=coverage).save(path)
    errors = cloning_error(network, held_out).tolist()
    score = closed_loop_error(network, model, held_out)
    return Cloned(path, score, is_telling, dict(zip(spec.action_names, errors, strict=True)))
