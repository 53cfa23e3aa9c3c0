"""Fits a model to a spec's episodes, with a projection for each camera. See `models/balance.py`."""

from dataclasses import replace

import numpy as np
import torch

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.learning.fitting import fit_episodes, long_enough, one_thread
from psm_ros.learning.projection import fit_projection
from psm_ros.learning.settings import Job, Progress
from psm_ros.learning.timeline import Timeline
from psm_ros.models.balance import Balance
from psm_ros.models.model import Model
from psm_ros.models.projection import Projection, with_codes

CLEARLY = 0.75  # of the blind model's squared error; two fits of one model differ by less


def fit_spec(episodes: list[Episode], spec: Spec, job: Job, progress: Progress) -> Model:
    if not spec.cameras:
        return fit_episodes(episodes, job, progress, spec).model
    cameras = fit_cameras(episodes, spec, job.horizon, progress)
    coded = [with_codes(episode, spec, cameras) for episode in episodes]
    model, errors = fit_episodes(coded, job, progress, spec)
    if not (plain := spec.plain_columns):
        return replace(model, cameras=cameras)

    blind, blind_errors = fit_episodes(
        [episode._replace(observations=episode.observations[:, plain]) for episode in episodes],
        job,
        lambda stage, done: progress(f"{stage}, without cameras", done),
        spec.model_copy(
            update={"observations": [s for s in spec.observations if not s.components]}
        ),
    )
    balance = Balance(
        np.array(plain),
        errors[plain] < CLEARLY * blind_errors,
        model.weights.estimator.std**2 < CLEARLY * blind.weights.estimator.std**2,
    )
    return replace(model, cameras=cameras, cautions=blind.cautions, blind=(blind, balance))


def fit_cameras(
    episodes: list[Episode], spec: Spec, horizon: int, progress: Progress
) -> dict[str, Projection]:
    cameras, episodes = {}, long_enough(episodes, horizon)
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
