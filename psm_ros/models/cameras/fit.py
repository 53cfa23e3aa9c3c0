"""Fits a model to a spec's episodes, with a projection for each camera. See `models/balance.py`."""

from dataclasses import replace

import numpy as np
import torch

from psm_ros.core.corpus import Corpus
from psm_ros.core.errors import InputError
from psm_ros.core.processes.workers import WorkerMap
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.balance import Balance
from psm_ros.models.cameras.fit_projection import fit_projection
from psm_ros.models.cameras.step import Projection, placed, with_codes
from psm_ros.models.fit import fit_episodes
from psm_ros.models.model import Model
from psm_ros.numerics.threads import one_thread
from psm_ros.training.sampling import held_part
from psm_ros.training.settings import Job, Progress
from psm_ros.training.timeline import Timeline

CLEARLY = 0.75  # of the blind model's squared error; two fits of one model differ by less


def fit_spec(
    corpus: Corpus, spec: Spec, job: Job, progress: Progress, worker_map: WorkerMap = map
) -> Model:
    if not spec.cameras:
        return fit_episodes(corpus, job, progress, spec, worker_map=worker_map).model
    cameras = fit_cameras(corpus, spec, job, progress)
    encoders = placed(cameras, job.device)
    coded = corpus.then(lambda episode: with_codes(episode, spec, encoders))
    model, errors = fit_episodes(coded, job, progress, spec, worker_map=worker_map)
    if not (plain := spec.plain_columns):
        return replace(model, cameras=cameras)
    blind, blind_errors = fit_episodes(
        corpus.then(lambda e: e._replace(observations=e.observations[:, plain])),
        job,
        lambda stage, done: progress(f"{stage}, without cameras", done),
        spec.model_copy(
            update={"observations": [s for s in spec.observations if not s.components]}
        ),
        worker_map=worker_map,
    )
    balance = Balance(
        np.array(plain),
        errors[plain] < CLEARLY * blind_errors,
        model.weights.estimator.std**2 < CLEARLY * blind.weights.estimator.std**2,
    )
    coverage = model.coverage._replace(learned=blind.coverage.learned)
    return replace(
        model, coverage=coverage, cameras=cameras, cautions=blind.cautions, blind=(blind, balance)
    )


def fit_cameras(corpus: Corpus, spec: Spec, job: Job, progress: Progress) -> dict[str, Projection]:
    cameras, (episodes, _), horizon = {}, held_part(corpus, job), job.horizon
    [fold] = Timeline(episodes, horizon, torch.device("cpu")).folds(1)
    validation = fold.is_validation[fold.position >= 0].numpy()
    targets = np.vstack([e.actions[:, :0] if e.targets is None else e.targets for e in episodes])
    for index, (topic, columns) in enumerate(spec.cameras.items()):
        progress("Projecting frames", index / len(spec.cameras))
        runs = [episode.pictures[topic] for episode in episodes]
        try:
            with one_thread():
                cameras[topic] = fit_projection(
                    runs, columns.stop - columns.start, horizon, targets, validation
                )
        except InputError as error:
            raise InputError(f"{topic}: {error}") from error
        progress("Projecting frames", (index + 1) / len(spec.cameras))
    return cameras
