"""Finds which readings and targets the cameras help with."""

from dataclasses import replace

import numpy as np

from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Floats
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.balance import Balance
from psm_ros.models.model import Model

CLEARLY = 0.75  # of the blind model's squared error; two fits of one model differ by less


def without_cameras(corpus: Corpus, spec: Spec) -> tuple[Corpus, Spec]:
    plain = spec.plain_columns
    sensors = [sensor for sensor in spec.observations if not sensor.components]
    corpus = corpus.then(
        lambda one: one._replace(observations=one.observations[:, plain], pictures={})
    )
    return corpus, spec.model_copy(update={"observations": sensors})


def balanced(model: Model, errors: Floats, blind: Model, blind_errors: Floats) -> Model:
    """Join a model and the one fitted without cameras.

    The errors have a row for each stretch of validation data. One lucky stretch must not decide,
    so the cameras have to help clearly even if their best is left out.
    """
    plain = model.require_spec().plain_columns
    gains = CLEARLY * blind_errors - errors[:, plain]
    balance = Balance(
        np.array(plain),
        gains.sum(0) > np.maximum(gains.max(0), 0),
        model.weights.estimator.std**2 < CLEARLY * blind.weights.estimator.std**2,
    )
    coverage = model.coverage._replace(learned=blind.coverage.learned)
    return replace(model, coverage=coverage, cautions=blind.cautions, blind=(blind, balance))
