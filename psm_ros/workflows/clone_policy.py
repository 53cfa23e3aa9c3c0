"""`psm clone-policy`: a policy that imitates the commands in bags."""

from pathlib import Path

import numpy as np

from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.control.rpsp.training.cloning import clone, cloning_error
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


def clone_policy(
    found: Survey, output: Output, seed: int, progress: Progress
) -> tuple[Path, dict[str, float]]:
    """Returns the file, and each command's held-out error, as a share of its variance."""
    check_whole("seed", seed, 0, 2**31)
    spec = found.spec.model_copy(update={"targets": []})
    if not spec.actions:
        raise InputError("there are no commands to clone; list them under 'actions' in a spec")
    corpus, held_out = hold_out(Corpus.of(all_episodes(found.recordings, spec)), 10, spec.period_s)
    job = Job(horizon=1, seed=seed)
    cameras = fit_cameras(read_sample(corpus, 1, None)[0], spec, job, torch_device("cpu"), progress)
    training = [with_codes(episode, spec, cameras) for episode in corpus.load()]
    held_out = [with_codes(episode, spec, cameras) for episode in held_out]
    network = clone(training, spec.unbounded_columns, seed, progress)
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
    return path, dict(zip(spec.action_names, errors, strict=True))
