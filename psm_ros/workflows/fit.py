"""`psm fit`: from surveyed bags to a model file and its held-out error."""

from contextlib import ExitStack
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
    spec, notes = found.spec, list[str]()
    with ExitStack() as stack:
        worker_map = stack.enter_context(open_workers(job.workers, job.scheduler))
        if found.fleet:
            folder = stack.enter_context(_scratch(cache or output.path.parent))
            corpus, notes = cached(
                found.fleet, spec, Path(folder), worker_map, partial(progress, "Reading")
            )
            split = hold_out(corpus, job.horizon, spec.period_s, MOST_HELD_OUT, MOST_BLOCKS)
        else:
            corpus = Corpus.of(all_episodes(found.recordings, spec))
            split = hold_out(corpus, job.horizon, spec.period_s)
        training, held_out = split
        model = fit_model(training, job, progress, spec, worker_map=worker_map).model
    model.save(path := output.destination())
    progress("Scoring (the first run compiles the filter)", 0.0)
    scores = score(model, run(model, held_out))
    progress("Scoring (the first run compiles the filter)", 1.0)
    return FitResult(model, scores, training.steps, notes, path)


def _scratch(parent: Path) -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix=".psm-cache-", dir=parent)
    except OSError as error:
        raise InputError(f"cannot make a cache in {parent}: {error.strerror}") from error
