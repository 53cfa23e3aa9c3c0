"""Random features beside the Gram form that they approximate."""

import numpy as np
import torch
from harness import error, fit, header, reference, row
from support.kernels import RandomKernel, gram_stages

from findings.systems import oscillator
from psm_ros import Settings
from psm_ros.models.filters.hse_psr.fit import RIDGES, fit_head, gaussian, gram_regression
from psm_ros.training.result import predict_mean
from psm_ros.training.scan import all_beliefs


def gram() -> None:
    """First with every feature kept, which differs from the Gram form only by its kernels."""
    train, test = oscillator()
    stages, streamed = gram_stages(train, 400), reference("yardstick").streamed
    at = stages.fold.validation

    def predictions(kernel):
        weights, histories = gram_regression(stages, kernel, *RIDGES[0])
        beliefs = all_beliefs(weights, stages.fold, at)[at]
        return predict_mean(fit_head(stages, histories), stages.fold, beliefs, at)

    exact, model = predictions(gaussian), fit(train, kind="hse-psr")
    spread, of_gram = np.vstack([o for o, _ in train]).std(), streamed(model, test)[0]
    header("Features", "Distance, unprojected", "Distance of `rff-psr-thesis`", "Its error")
    for count in (8, 32, 128, 512, 2048):
        kernels = (RandomKernel.maker(count, seed) for seed in range(5))
        plain = np.median([float(torch.mean((predictions(k) - exact) ** 2)) for k in kernels])
        options = {"history": 5, "future": 5, "samples": 400, "random_features": count}
        settings = Settings("conditional", refinement_steps=0, **options)
        models = [fit(train, kind="rff-psr-thesis", seed=k, settings=settings) for k in range(5)]
        apart = [np.square((streamed(m, test)[0] - of_gram) / spread).mean() for m in models]
        row(count, plain, np.median(apart), np.median([error(m, train, test) for m in models]))
    row("Gram form", 0, 0, error(model, train, test))
