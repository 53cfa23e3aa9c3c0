"""From data to a model. `fit_model` is the whole of it, and `psm_ros.fit` its form for arrays."""

import os
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch

from psm_ros.core import tree
from psm_ros.core.columns import Columns
from psm_ros.core.corpus import Corpus
from psm_ros.core.dataset import Dataset
from psm_ros.core.devices import has_gpu, torch_device
from psm_ros.core.episode import Episode, Floats, Recordings
from psm_ros.core.processes.workers import WorkerMap, meanwhile, open_workers
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import SpecLike
from psm_ros.models.cameras.fit import fit_cameras
from psm_ros.models.cameras.fit_balance import balanced, without_cameras
from psm_ros.models.cameras.stream import on_device, with_codes
from psm_ros.models.coverage.excitation import excitation
from psm_ros.models.coverage.ranges import Coverage, action_change, reading_range
from psm_ros.models.inputs import for_fit
from psm_ros.models.job import Job
from psm_ros.models.model import Model
from psm_ros.models.monitor.fit import calibrate
from psm_ros.models.odometry.fit_reckoning import fit_reckoning
from psm_ros.models.recursion import Weights
from psm_ros.models.reference.fit import fit_baseline, fit_reference
from psm_ros.models.registry import fitter_of, kind_named, name_of
from psm_ros.models.symbols.fit import is_discrete
from psm_ros.models.targets.fit import fit_estimator
from psm_ros.models.targets.fit_coasting import fit_coasting
from psm_ros.numerics.threads import one_thread
from psm_ros.training.cleaning import standardise
from psm_ros.training.random_features import Rng
from psm_ros.training.remainder import Remainder
from psm_ros.training.result import channel_errors
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.splits import read_sample, too_little
from psm_ros.training.timeline import Timeline, to_numpy

LEAST_ORIGINS = 20
GPU_STEPS = 100_000


class Fitted(NamedTuple):
    model: Model
    errors: Floats  # of each observation in stretches of validation data, over its variance


def fit(
    observations: Recordings | Dataset,
    actions: Recordings | None = None,
    kind: str | type = "rff-psr",
    horizon: int = 10,
    seed: int = 0,
    *,
    targets: Recordings | None = None,
    spec: SpecLike | None = None,
    period_s: float | None = None,
    quick: bool = False,
    unbounded: Sequence[int | str] = (),
    device: str = "cpu",
    settings: Settings | None = None,
    progress: Progress | None = None,
    workers: int = 0,
    scheduler: str | None = None,
) -> Model:
    """Learn a model from one (steps, channels) array or DataFrame of each, or lists of them.

    In their place it takes the `Dataset` that `psm_ros.read` gives. A `spec`, or else `period_s`
    and the names of the columns, say which topics they are, so that the nodes can run the model.

    Action t is in force during step t, and observation t is measured at its end. NaN marks a
    missing value. `unbounded` lists the observation columns of which only changes matter, such as
    a wheel's angle. `targets` are measured along with the observations, but only here: the filter
    then estimates them. `quick` stops at the closed form. The arrays are left as they are,
    and may be larger than memory. That much data is worked through in chunks: here, by `workers`
    processes, or by the Dask cluster at the address `scheduler`.
    """
    job = Job(kind, horizon, seed, quick, device, settings or Settings(), workers, scheduler)
    episodes, columns, indices = for_fit(
        (observations, actions, targets), spec, period_s, unbounded
    )
    progress = progress or _silent
    with open_workers(workers, scheduler) as worker_map:
        model, _ = fit_model(Corpus.of(episodes), job, progress, columns, indices, worker_map)
    for caution in model.cautions:
        warnings.warn(caution, stacklevel=2)
    return model


def fit_model(
    corpus: Corpus,
    job: Job,
    progress: Progress,
    columns: Spec | Columns,
    unbounded: Sequence[int] = (),
    worker_map: WorkerMap = map,
) -> Fitted:
    if not (isinstance(columns, Spec) and columns.cameras and columns.plain_columns):
        return _fit_one(corpus, job, progress, columns, unbounded, worker_map)

    # Cameras could drown the other sensors, so those also get a model of their own.
    plain, spec = without_cameras(corpus, columns)
    with ExitStack() as stack:
        if _is_worth_a_process(job, corpus):
            held = Corpus.of(plain.load())
            blind = stack.enter_context(meanwhile(partial(_fit_one, held, job, _silent, spec)))
        else:
            blind = partial(
                _fit_one, plain, job, partial(_as_blind, progress), spec, (), worker_map
            )
        model, errors = _fit_one(corpus, job, progress, columns, (), worker_map)
        return Fitted(balanced(model, errors, *blind()), errors)


@one_thread()
def _fit_one(
    corpus: Corpus,
    job: Job,
    progress: Progress,
    columns: Spec | Columns,
    unbounded: Sequence[int] = (),
    worker_map: WorkerMap = map,
) -> Fitted:
    spec = columns if isinstance(columns, Spec) else None
    device = _device(job.device, corpus.steps)
    rng = Rng(int(job.seed), device)
    settings = replace(job.settings, refinement_steps=0) if job.quick else job.settings

    # Read what fits in memory. Regressions sum over the remainder, a chunk at a time.
    episodes, remainder = read_sample(corpus, job.horizon, settings.held_steps, job.window)

    # Encode each camera's frames as a few readings.
    cameras = fit_cameras(episodes, spec, job, device, progress)
    if spec and cameras:
        encode = partial(with_codes, spec=spec, cameras=on_device(cameras, job.device))
        episodes = list(map(encode, episodes))
        remainder = remainder.then(encode)

    # Clean: standardise the channels, and mark glitches as missing.
    discrete = isinstance(job.kind, str) and is_discrete(kind_named(job.kind), episodes, spec)
    units, signals = standardise(episodes, spec.unbounded_columns if spec else unbounded, discrete)

    # Split off validation data.
    timeline = Timeline(signals, job.horizon, device, discrete, job.window)
    if remainder.parts:
        timeline.remainder = Remainder(remainder, units, job.horizon, device, worker_map, progress)
    [fold] = timeline.folds(1)
    if len(fold.origins()) < LEAST_ORIGINS or not len(fold.validation):
        raise too_little(corpus, job.horizon)

    # Fit the filter and then the head. A kind does both, since it may refine them together.
    fitted = fitter_of(job.kind)(timeline, settings, rng, progress)

    # Calibrate the intervals and the surprise, and learn any targets.
    monitor = calibrate(fitted, timeline, units)
    estimator = fit_estimator(episodes, fold, fitted, settings, rng, progress, spec)
    weights = Weights(units, fitted.filter, fitted.head, monitor, estimator, timeline.window)
    weights = tree.apply(to_numpy, weights)

    learned, cautions = excitation(timeline, columns.action_names)
    model = Model(
        kind=name_of(job.kind),
        spec=spec,
        names=columns if isinstance(columns, Columns) else None,
        cameras=cameras,
        weights=weights,
        coverage=Coverage(*reading_range(weights), action_change(episodes), learned),
        cautions=fitted.cautions + cautions,
        reckoning=fit_reckoning(episodes, spec),
        coasting=fit_coasting(episodes, fold, weights, spec),
        baseline=fit_baseline(episodes, fold, weights),
        reference=fit_reference(episodes, fold, weights, corpus.steps),
    )
    return Fitted(model, to_numpy(channel_errors(fitted)))


def _is_worth_a_process(job: Job, corpus: Corpus) -> bool:
    """A long fit of data in memory, with a core to spare."""
    is_long = job.kind == "rff-psr" and job.device == "cpu" and not job.quick
    is_held = all(isinstance(part.source, Episode) for part in corpus.parts)
    return is_long and is_held and (os.cpu_count() or 1) > 1


def _device(name: str, steps: int) -> torch.device:
    """A small fit is a long chain of small operations, which a GPU does not speed up."""
    if name == "auto":
        name = "cuda" if steps > GPU_STEPS and has_gpu() else "cpu"
    return torch_device(name)


def _as_blind(progress: Progress, stage: str, done: float) -> None:
    progress(f"{stage}, without cameras", done)


def _silent(stage: str, done: float) -> None:
    """Shows no progress."""
