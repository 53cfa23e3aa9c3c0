"""What a fit can be told. The defaults are meant to be left alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from psm_ros.core.errors import InputError, unknown

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the share of it that is done."""

KINDS = ("rff-psr", "rff-psr-thesis")
MAX_HORIZON = 100
_RANGES = {"state_size": (1, 64), "random_features": (8, 8192), "refinement_steps": (0, 10**6)}


@dataclass(frozen=True)
class Settings:
    stage_one: Literal["joint", "conditional"] = "joint"
    state_size: int = 16
    random_features: int = 128
    refinement_steps: int = 1600
    use_belief: bool = True  # false blinds the default head to the belief, to measure its worth

    def __post_init__(self) -> None:
        if self.stage_one not in ("joint", "conditional"):
            raise InputError(unknown("stage_one", self.stage_one, ("joint", "conditional")))
        for name, (low, high) in _RANGES.items():
            check_whole(name, getattr(self, name), low, high)


@dataclass(frozen=True)
class Job:
    """The options of one fit, checked before any work is done."""

    kind: str = "rff-psr"
    horizon: int = 10
    seed: int = 0
    quick: bool = False
    device: str = "cpu"
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(unknown("kind", str(self.kind), KINDS))
        check_whole("horizon", self.horizon, 1, MAX_HORIZON)
        check_whole("seed", self.seed, 0, 2**63 - 1)


def check_whole(name: str, value: int, low: int, high: int) -> None:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
