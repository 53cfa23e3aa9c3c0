"""Aligned recordings with their names, as `psm_ros.read` gives them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.spec import Spec


@dataclass(frozen=True, repr=False)
class Dataset:
    """Each of its lists has an array for each episode, whose columns the spec names."""

    episodes: list[Episode]
    spec: Spec
    notes: list[str]
    left_out: dict[str, str]  # topics and fields, each with the reason

    @property
    def observations(self) -> list[Floats]:
        return [episode.observations for episode in self.episodes]

    @property
    def actions(self) -> list[Floats]:
        return [episode.actions for episode in self.episodes]

    @property
    def targets(self) -> list[Floats] | None:
        return [e.targets for e in self.episodes if e.targets is not None] or None

    def to_frame(self) -> Any:
        """One DataFrame of all the columns, indexed by the episode and the seconds into it."""
        import pandas as pd

        spec = self.spec
        names = spec.observation_names + spec.action_names
        names += [f"{name} (target)" if name in names else name for name in spec.target_names]
        frames = []
        for episode in self.episodes:
            table = np.hstack([part for part in episode[:3] if part is not None])
            frames.append(pd.DataFrame(table, np.arange(len(table)) * spec.period_s, names))
        return pd.concat(frames, keys=range(len(frames)), names=["episode", "time_s"])

    def __repr__(self) -> str:
        spec = self.spec
        return (
            f"Dataset(episodes={len(self.episodes)}, steps={sum(e.steps for e in self.episodes)}, "
            f"period_s={spec.period_s:g}, observations={spec.observation_names}, "
            f"actions={spec.action_names}, targets={spec.target_names})"
        )
