"""Fits a projection for each camera, and finds which readings the cameras help to predict."""

from dataclasses import replace

import numpy as np
import torch

from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.balance import Balance
from psm_ros.models.cameras.fit_projection import fit_projection
from psm_ros.models.cameras.step import Projection
from psm_ros.models.model import Model
from psm_ros.numerics.threads import one_thread
from psm_ros.training.settings import Progress
from psm_ros.training.timeline import Timeline

CLEARLY = 0.75  # of the blind model's squared error; two fits of one model differ by less


def fit_cameras(
    episodes: list[Episode], spec: Spec | None, horizon: int, progress: Progress
) -> dict[str, Projection]:
    if not (spec and spec.cameras):
        return {}
    cameras = {}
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


def without_cameras(corpus: Corpus, spec: Spec) -> tuple[Corpus, Spec]:
    plain = spec.plain_columns
    sensors = [sensor for sensor in spec.observations if not sensor.components]
    return (
        corpus.then(lambda episode: episode._replace(observations=episode.observations[:, plain])),
        spec.model_copy(update={"observations": sensors}),
    )


def balanced(model: Model, errors: Floats, blind: Model, blind_errors: Floats) -> Model:
    """Join a model and its twin without cameras, given each one's validation errors."""
    plain = model.require_spec().plain_columns
    balance = Balance(
        np.array(plain),
        errors[plain] < CLEARLY * blind_errors,
        model.weights.estimator.std**2 < CLEARLY * blind.weights.estimator.std**2,
    )
    coverage = model.coverage._replace(learned=blind.coverage.learned)
    return replace(model, coverage=coverage, cautions=blind.cautions, blind=(blind, balance))
