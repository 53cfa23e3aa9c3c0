"""`psm fit`: fits a model to bags, writes its file, and scores it on held-out data."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from psm_ros.core.corpus import Corpus
from psm_ros.core.errors import InputError
from psm_ros.core.files.outputs import Output
from psm_ros.core.processes.workers import open_workers
from psm_ros.data.frames import all_episodes
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import Scores, score
from psm_ros.evaluation.summary import summary
from psm_ros.models.fit import fit_model
from psm_ros.models.job import Job
from psm_ros.models.model import Model
from psm_ros.training.settings import Progress
from psm_ros.training.splits import hold_out
from psm_ros.workflows.fleet import cached
from psm_ros.workflows.survey import Survey

MOST_HELD_OUT = 30_000  # steps of a fleet
MOST_BLOCKS = 60  # that they are spread over


class FitResult(NamedTuple):
    model: Model
    scores: Scores
    training_frames: int
    notes: list[str]  # on damage that only the whole of a fleet showed
    path: Path


def fit_bags(
    found: Survey, output: Output, job: Job, progress: Progress, cache: Path | None = None
) -> FitResult:
    """A fleet is cached in a folder of its own under `cache`, by default beside the output."""
    spec = found.spec
    notes: list[str] = []
    with open_workers(job.workers, job.scheduler) as worker_map, ExitStack() as stack:
        if found.fleet:
            folder = Path(stack.enter_context(_scratch(cache or output.path.parent)))
            reading = partial(progress, "Reading")
            corpus, notes = cached(found.fleet, spec, folder, worker_map, reading)
            split = hold_out(corpus, job.horizon, spec.period_s, MOST_HELD_OUT, MOST_BLOCKS)
        else:
            corpus = Corpus.of(all_episodes(found.recordings, spec))
            split = hold_out(corpus, job.horizon, spec.period_s)
        training, held_out = split
        model = fit_model(training, job, progress, spec, worker_map=worker_map).model
    path = output.destination()
    model.save(path)  # so that an interruption from here on does not lose the fit
    progress("Scoring (the first run compiles the filter)", 0.0)
    scores = score(model, run(model, held_out))
    model = replace(model, scores=summary(model, scores))
    model.save(path)
    progress("Scoring (the first run compiles the filter)", 1.0)
    return FitResult(model, scores, training.steps, notes, path)


def _scratch(parent: Path) -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix=".psm-cache-", dir=parent)
    except OSError as error:
        raise InputError(f"cannot make a cache in {parent}: {error.strerror}") from error
