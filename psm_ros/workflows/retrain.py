"""The trainer's fit: a new model from recorded episodes, kept only if it beats the running one."""

from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import read_spec, without_measurements
from psm_ros.data.frames import all_episodes
from psm_ros.data.infer_spec.choices import Choices
from psm_ros.data.infer_spec.complete import complete_spec
from psm_ros.data.recording import read_recording
from psm_ros.data.track import Recording
from psm_ros.evaluation.comparison import compare_models
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import score
from psm_ros.evaluation.summary import summary
from psm_ros.models.fit import fit_model
from psm_ros.models.job import Job
from psm_ros.models.model import Model, load
from psm_ros.runtime.recording.training_folder import TrainingFolder
from psm_ros.training.settings import Progress
from psm_ros.training.splits import hold_out_each
from psm_ros.workflows.survey import damage


def retrain(
    folder: TrainingFolder,
    bags: list[Path],
    typed: Spec | None,
    old: Model | None,
    quick: bool,
    progress: Progress,
    keep_latest: bool = False,
) -> tuple[Path | None, str]:
    """The new model's file if it is better than `old`, and what happened in words.

    `keep_latest` is for when the user gave the folder's latest model as an input.
    """
    job = Job(quick=quick)
    old_spec = old.require_spec() if old else None
    if old and old_spec:
        job = Job(old.kind, old.horizon, quick=quick)
        typed = typed or Spec.model_validate(without_measurements(old_spec))
        # With the same frames, both models hold out the same stretches.
        typed = typed.model_copy(update={"period_s": typed.period_s or old_spec.period_s})
    assert typed is not None, "the trainer has a spec or a model"
    recordings, notes = _read(bags, typed, old_spec, progress)
    spec = complete_spec(typed, recordings, Choices(notes=notes))
    training, held_out = _split(recordings, spec, job.horizon)
    model = fit_model(training, job, progress, spec).model
    progress("Scoring", 0.0)
    scores = score(model, run(model, held_out))
    figures = summary(model, scores)
    notes += figures["cautions"]
    outcome = f"a held-out error of {scores.error['model']:.3g}"
    if old and old_spec:
        old_scores = score(old, run(old, _split(recordings, old_spec, job.horizon)[1]))
        new, running = compare_models((model, scores), (old, old_scores))
        outcome = f"a held-out error of {new:.3g}, against the running model's {running:.3g}"
        if not new < running:
            return None, " ".join([f"Kept the running model: the new one has {outcome}.", *notes])
    path = folder.new_model()
    replace(model, scores=figures).save(path)
    if keep_latest or not folder.make_latest(path):
        notes.insert(0, f"{folder.latest} is yours, so it is left as it was.")
    return path, " ".join([f"Wrote {path}, with {outcome}.", *notes])


def _read(
    bags: list[Path], typed: Spec, old_spec: Spec | None, progress: Progress
) -> tuple[list[Recording], list[str]]:
    """The usable recordings, and notes. One that is useless, as without commands, is left out."""
    sources = [*typed.sources, *typed.targets, *(old_spec.sources if old_spec else ())]
    recordings = []
    refusals = []
    for index, bag in enumerate(bags):
        progress("Reading", index / len(bags))
        try:
            recordings.append(read_recording(bag, sources, old_spec.targets if old_spec else ()))
        except InputError as error:
            refusals.append(f"{bag.name} is left out: {error}")
    if not recordings:
        raise InputError(f"no episode can be used. {' '.join(refusals[-3:])}")
    return recordings, damage(recordings) + refusals


def _split(recordings: list[Recording], spec: Spec, horizon: int) -> tuple[Corpus, list[Episode]]:
    return hold_out_each(Corpus.of(all_episodes(recordings, spec)), horizon, spec.period_s)


def main(trainer: Connection) -> None:
    """The child process. It sends each `stage` and `progress`, then a `model` and a `message`."""
    folder, bags, spec, model, quick, keep_latest = trainer.recv()
    reported = None

    def progress(stage: str, done: float) -> None:
        nonlocal reported
        if reported != (stage, round(done, 2)):
            reported = stage, round(done, 2)
            trainer.send({"stage": stage, "progress": float(done)})

    try:
        typed = read_spec(spec) if spec else None
        old = load(model) if model else None
        path, text = retrain(folder, bags, typed, old, quick, progress, keep_latest)
        trainer.send({"model": str(path or ""), "message": text})
    except InputError as error:
        trainer.send({"model": "", "message": f"The fit failed: {error}"})
