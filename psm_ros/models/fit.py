"""`psm_ros.fit`: from arrays to a model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from psm_ros.core import tree
from psm_ros.core.corpus import Corpus
from psm_ros.core.devices import has_gpu, torch_device
from psm_ros.core.episode import Episode, Floats, Recordings, as_episodes
from psm_ros.core.errors import check_whole
from psm_ros.core.processes.workers import WorkerMap, open_workers
from psm_ros.core.spec import Spec
from psm_ros.models.coverage.excitation import excitation
from psm_ros.models.coverage.ranges import Coverage, action_change, reading_range
from psm_ros.models.filters.factored_psrnn import fit as factored_psrnn
from psm_ros.models.filters.hmm import fit as hmm
from psm_ros.models.filters.hse_psr import fit as hse_psr
from psm_ros.models.filters.kalman import fit as kalman
from psm_ros.models.filters.own import fit as own
from psm_ros.models.filters.psrnn import fit as psrnn
from psm_ros.models.filters.rff_psr import fit as rff_psr
from psm_ros.models.filters.rff_psr_thesis import fit as thesis
from psm_ros.models.heads.arx.fit import fit_arx
from psm_ros.models.model import Baseline, Model
from psm_ros.models.monitor.fit import calibrate
from psm_ros.models.registry import kind_name
from psm_ros.models.state import Weights
from psm_ros.models.symbols.fit import looks_discrete, require_discrete
from psm_ros.models.targets.fit import fit_estimator, no_estimator
from psm_ros.numerics.threads import one_thread
from psm_ros.training.cleaning import standardise
from psm_ros.training.random_features import Rng
from psm_ros.training.remainder import Remainder
from psm_ros.training.result import channel_errors
from psm_ros.training.sampling import held_part, too_little
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Job, Progress, Settings
from psm_ros.training.timeline import Timeline

FITTERS = {
    "rff-psr": rff_psr.fit,
    "rff-psr-thesis": thesis.fit,
    "kalman": kalman.fit,
    "hmm": hmm.fit,
    "hse-psr": hse_psr.fit,
    "psrnn": psrnn.fit,
    "factored-psrnn": factored_psrnn.fit,
}
LEAST_ORIGINS = 20
GPU_STEPS = 100_000


class Fitted(NamedTuple):
    model: Model
    errors: Floats  # of each observation on validation data, as a share of its variance


def fit(
    observations: Recordings,
    actions: Recordings | None = None,
    kind: str | type = "rff-psr",
    horizon: int = 10,
    seed: int = 0,
    *,
    targets: Recordings | None = None,
    quick: bool = False,
    unbounded: Sequence[int] = (),
    device: str = "cpu",
    settings: Settings | None = None,
    progress: Progress | None = None,
    workers: int = 0,
    scheduler: str | None = None,
) -> Model:
    """Learn a model from one (steps, channels) array of each, or from lists of them.

    Action t is in force during step t, and observation t is measured at its end. NaN marks a
    missing value. `unbounded` lists the observation columns of which only changes matter, such as
    a wheel's angle. `targets` are measured along with the observations, but only here: the filter
    then estimates them. `quick` stops at the closed form. The arrays are left as they are,
    and may be larger than memory. That much data is worked through in chunks: here, by `workers`
    processes, or by the Dask cluster at the address `scheduler`.
    """
    job = Job(kind, horizon, seed, quick, device, settings or Settings(), workers, scheduler)
    corpus = Corpus.of(as_episodes(observations, actions, targets))
    with open_workers(workers, scheduler) as worker_map:
        model = fit_episodes(
            corpus, job, progress, unbounded=unbounded, worker_map=worker_map
        ).model
    for caution in model.cautions:
        warnings.warn(caution, stacklevel=2)
    return model


def fit_episodes(
    corpus: Corpus,
    job: Job,
    progress: Progress | None = None,
    spec: Spec | None = None,
    unbounded: Sequence[int] = (),
    worker_map: WorkerMap = map,
) -> Fitted:
    """With a spec, the model also carries the baseline that `psm eval` compares it with."""
    device, (episodes, rest) = _device(job.device, corpus.steps), held_part(corpus, job)
    for column in unbounded:
        check_whole("an unbounded column", column, 0, episodes[0].observations.shape[1] - 1)
    discrete = _is_discrete(episodes, job.kind, spec)
    unbounded = spec.unbounded_columns if spec else unbounded
    units, signals = standardise(episodes, unbounded, discrete)
    timeline = Timeline(signals, job.horizon, device, discrete)
    report, rng = progress or (lambda *_: None), Rng(int(job.seed), device)
    timeline.remainder = (
        Remainder(rest, units, job.horizon, device, worker_map, report) if rest.parts else None
    )
    [fold] = timeline.folds(1)
    if len(fold.origins()) < LEAST_ORIGINS or not len(fold.validation):
        raise too_little(corpus, job.horizon)

    settings = replace(job.settings, refinement_steps=0) if job.quick else job.settings
    names = spec.action_names if spec else [f"action {i}" for i in range(timeline.widths[1])]
    with one_thread():
        fitter = FITTERS[job.kind] if isinstance(job.kind, str) else partial(own.fit, job.kind)
        result = fitter(timeline, settings, rng, report)
        watch, spread, normal = calibrate(
            result, timeline, torch.tensor(units.unbounded, device=device)
        )
        estimator = no_estimator()
        if episodes[0].targets is not None:
            report("Learning the targets", 0.0)
            beliefs = None if result.slow else all_beliefs(result.filter, timeline)
            estimator = fit_estimator(episodes, fold, beliefs, settings, rng)
            report("Learning the targets", 1.0)
        learned, cautions = excitation(timeline, names)
        errors = to_numpy(channel_errors(result))
        linear = tree.apply(to_numpy, fit_arx(fold)) if spec else None
    weights = tree.apply(
        to_numpy, Weights(units, result.filter, result.head, watch, spread, estimator)
    )
    sizes = np.nanstd(np.concatenate([episode.observations for episode in episodes]), 0)
    baseline = linear and Baseline(linear, sizes * (units.gain > 0))
    coverage = Coverage(*reading_range(weights), action_change(episodes), learned)
    cautions = result.cautions + cautions
    model = Model(kind_name(job.kind), weights, normal, coverage, cautions, spec, baseline)
    return Fitted(model, errors)


def _device(name: str, steps: int) -> torch.device:
    """A small fit is a long chain of small operations, which a GPU does not speed up."""
    if name == "auto":
        name = "cuda" if steps > GPU_STEPS and has_gpu() else "cpu"
    return torch_device(name)


def _is_discrete(episodes: list[Episode], kind: str | type, spec: Spec | None) -> bool:
    if kind == "hmm":
        columns = [f"observation {i}" for i in range(episodes[0].observations.shape[1])]
        require_discrete(episodes, spec.observation_names if spec else columns)
    return kind == "hmm" or (kind in ("psrnn", "factored-psrnn") and looks_discrete(episodes))


def to_numpy(array: Any) -> np.ndarray:
    return np.array(array.detach().cpu().numpy() if torch.is_tensor(array) else array, order="C")
