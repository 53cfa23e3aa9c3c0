"""A placeholder for a model, so that a robot can be explored before it has one."""

from dataclasses import dataclass, field

import numpy as np

from psm_ros.control.policy import Policy
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.stream import Camera
from psm_ros.models.model import Model
from psm_ros.models.monitor.surprise import Surprise


@dataclass
class Unfitted:
    """Also serves as its own filter, which does nothing and is never surprised."""

    spec: Spec
    cameras: dict[str, Camera] = field(default_factory=dict)
    coverage = None
    belief = np.zeros(0)
    surprise = Surprise(0.0, 0)

    def require_spec(self) -> Spec:
        return self.spec

    def filter(self, device: str) -> "Unfitted":
        return self

    def reset(self) -> None:
        pass

    def update(self, action: list[float], observation: list[float]) -> None:
        pass


type Tracked = Model | Policy | Unfitted
