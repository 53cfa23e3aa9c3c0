"""`psm_ros.read` and `psm_ros.evaluate`: what the command line does, from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from psm_ros.core.corpus import Corpus
from psm_ros.core.dataset import Dataset
from psm_ros.core.episode import Recordings
from psm_ros.core.errors import InputError
from psm_ros.core.files.outputs import check_replaceable
from psm_ros.core.spec_file import SpecLike, as_spec
from psm_ros.data.frames import all_episodes
from psm_ros.evaluation.summary import summary
from psm_ros.models.inputs import as_named
from psm_ros.models.model import Model
from psm_ros.workflows import evaluate as evaluation
from psm_ros.workflows.survey import damage, read_for, survey

type Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read(paths: Paths, spec: SpecLike | None = None) -> Dataset:
    """Read bags or logs into aligned arrays, as `psm fit` does.

    `spec` is a spec's file, a dict of the same form, or `model.spec`. By default one is inferred.
    """
    if not (files := _as_paths(paths)):
        raise InputError(f"expected the paths of bags or logs, not {paths!r}")
    typed = None if spec is None else as_spec(spec)
    if typed and all(sensor.rate_hz for sensor in typed.observations):  # it is complete
        recordings = read_for(typed, files, typed.targets)
        return Dataset(all_episodes(recordings, typed), typed, damage(recordings), {})
    recordings, whole, choices, _ = survey(files, typed)
    return Dataset(all_episodes(recordings, whole), whole, choices.notes, choices.left_out)


def evaluate(
    model: Model,
    data: Paths | Dataset | Recordings,
    actions: Recordings | None = None,
    *,
    targets: Recordings | None = None,
    report: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Score a model, and return what `psm eval --json` prints. `report` is an HTML file to write.

    `data` is the paths of bags or logs, a `Dataset`, or observations as `psm_ros.fit` takes them.
    """
    if model.baseline is None:
        raise InputError(
            "this model was fitted on arrays before 0.4, so it has no baseline; refit it"
        )
    page = None if report is None else Path(report)
    if page:
        check_replaceable(page, evaluation.REPORT_FILE)
    if files := _as_paths(data):
        return summary(model, evaluation.evaluate(model, files, page, "Evaluation")[0])
    episodes = as_named((data, actions, targets), model.columns, targets_needed=False)
    scores = evaluation.score_episodes(model, Corpus.of(episodes).load(), page, "Evaluation")
    return summary(model, scores)


def _as_paths(given: Any) -> list[Path]:
    """Empty if they are no paths."""
    parts = given if isinstance(given, list | tuple) else [given]
    return list(map(Path, parts)) if all(isinstance(x, str | os.PathLike) for x in parts) else []
