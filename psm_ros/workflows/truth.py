"""Finds the true pose in recordings, to judge odometry by."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from psm_ros.core.body import find_twist
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.spec import Spec, Target
from psm_ros.data.frames import all_episodes
from psm_ros.data.messages.defaults import POSE_PATHS
from psm_ros.data.messages.names import is_truth
from psm_ros.data.poses import TRUE_POSE
from psm_ros.data.tables.runs import recordings_in
from psm_ros.data.track import Recording, measure, stamps_advance
from psm_ros.workflows.fleet import index_of


def true_pose_in(paths: Sequence[Path], spec: Spec) -> Target | None:
    """The pose of the target that has the twist, or else one that is named like ground truth."""
    learned = find_twist(spec.targets)
    if learned is None and find_twist(spec.observations) is None:
        return None
    index = index_of(recordings_in(paths)).values()
    posed = sorted({name for topics in index for name in topics if topics[name].type in POSE_PATHS})
    read = {sensor.topic for sensor in spec.observations}
    own = [learned.source.topic] if learned and learned.source.topic not in read else []
    topic = next((name for name in [*own, *filter(is_truth, posed)] if name in posed), None)
    return Target(topic=topic, fields=dict.fromkeys(TRUE_POSE, "")) if topic else None


def episodes_with_poses(
    recordings: list[Recording], spec: Spec, pose: Target
) -> tuple[list[Episode], list[Floats]]:
    """The episodes, and for each the true pose in every step, or NaN."""
    track = next((r.tracks[pose.topic] for r in recordings if pose.topic in r.tracks), None)
    if track:
        timing = {"rate_hz": measure(track).rate_hz or 1.0, "use_stamps": stamps_advance(track)}
        pose = pose.model_copy(update=timing)
    episodes = all_episodes(recordings, spec.model_copy(update={"targets": [*spec.targets, pose]}))
    tables = [np.split(np.asarray(e.targets), [-len(TRUE_POSE)], 1) for e in episodes]
    plain = [
        episode._replace(targets=targets if spec.targets else None)
        for episode, (targets, _) in zip(episodes, tables, strict=True)
    ]
    return plain, [poses for _, poses in tables]
