"""`psm fit`: from surveyed bags to a model file and its held-out error."""

from pathlib import Path
from typing import NamedTuple

from psm_ros.evaluation.held_out import split
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import Scores, score
from psm_ros.learning.cameras import fit_spec
from psm_ros.learning.settings import Job, Progress
from psm_ros.models.model import Model
from psm_ros.sensors.frames import episodes_of
from psm_ros.workflows.survey import Survey


class FitResult(NamedTuple):
    model: Model
    scores: Scores
    training_frames: int


def fit_bags(found: Survey, output: Path, job: Job, progress: Progress) -> FitResult:
    spec = found.spec
    episodes = [e for recording in found.recordings for e in episodes_of(recording, spec)]
    training, held_out = split(episodes, job.horizon, spec.period_s)
    model = fit_spec(training, spec, job, progress)
    model.save(output)
    progress("Scoring (the first run compiles the filter)", 0.0)
    scores = score(model, run(model, held_out))
    progress("Scoring (the first run compiles the filter)", 1.0)
    return FitResult(model, scores, sum(episode.steps for episode in training))
