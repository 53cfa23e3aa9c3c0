"""`psm eval`: a model's error on bags, and its report."""

from collections.abc import Sequence
from pathlib import Path

from psm_ros.core.episode import Episode
from psm_ros.core.files.atomic import write_atomically
from psm_ros.core.files.outputs import marked
from psm_ros.data.frames import all_episodes
from psm_ros.evaluation.drift import Drift, drift_of
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import Scores, score
from psm_ros.models.model import Model
from psm_ros.workflows.survey import damage, read_for
from psm_ros.workflows.truth import episodes_with_poses, true_pose_in

# Reports of every release start with this style.
REPORT_FILE = marked("psm_ros report", b"<!doctype html>", b"color: #1c1c1c; background: #fff;")


def evaluate(
    model: Model, bags: Sequence[Path], page: Path | None = None, title: str = ""
) -> tuple[Scores, list[str]]:
    """The scores, and notes on damage to the bags. Targets are scored in bags that hold them."""
    spec = model.require_spec()
    pose = true_pose_in(bags, spec)
    recordings = read_for(spec, bags, [*spec.targets, pose] if pose else spec.targets)
    drift = None
    if pose:
        episodes, poses = episodes_with_poses(recordings, spec, pose)
        drift = drift_of(model, episodes, poses)
    else:
        episodes = all_episodes(recordings, spec)
    return score_episodes(model, episodes, page, title, drift), damage(recordings)


def score_episodes(
    model: Model, episodes: list[Episode], page: Path | None, title: str, drift: Drift | None = None
) -> Scores:
    blocks = run(model, episodes)
    if page is None:
        scores = score(model, blocks)
        scores.drift = drift
        return scores
    from psm_ros.evaluation.report import report  # matplotlib is slow to import

    scores, html = report(model, blocks, title, drift)
    write_atomically(page, html.encode(errors="replace"))
    return scores
