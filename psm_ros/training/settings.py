"""What a fit can be told. The defaults are meant to be left alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from psm_ros.core.errors import InputError, check_whole, unknown

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the share of it that is done."""

# Defaults for new models. A fitted model holds its own.
WINDOW = 20  # steps of the past that a filter keeps
GLITCH_STEPS = 2  # the most readings in a row that are held back as glitches
_RANGES = {
    "state_size": (1, 512),
    "random_features": (8, 8192),
    "refinement_steps": (0, 10**6),
    "history": (1, 100),
    "future": (1, 100),
    "samples": (10, 10**9),
    "factors": (1, 1024),
    "held_steps": (1000, 10**9),
}
_CHOICES = {
    "stage_one": ("joint", "conditional"),
    "start": ("two-stage", "random"),
    "decomposition": ("deflation", "als"),
}
# Those that only some kinds have a use for.
KIND_SETTINGS = (
    "stage_one",
    "state_size",
    "random_features",
    "use_belief",
    "regressor",
    "start",
    "factors",
    "decomposition",
)


def ignore_progress(stage: str, done: float) -> None:
    """The `Progress` of a fit that nobody watches."""


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the kind. docs/family.md says what each means."""

    stage_one: Literal["joint", "conditional"] = "joint"
    state_size: int | None = None
    random_features: int | None = None
    refinement_steps: int = 1600
    use_belief: bool = True  # false blinds the default head to the belief, to measure its worth
    regressor: Any = None
    start: Literal["two-stage", "random"] = "two-stage"
    history: int | None = None
    future: int | None = None
    samples: int | None = None
    factors: int | None = None
    decomposition: Literal["deflation", "als"] = "deflation"
    held_steps: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(unknown(name, str(getattr(self, name)), choices))
        for name, (low, high) in _RANGES.items():
            if getattr(self, name) is not None or name == "refinement_steps":
                check_whole(name, getattr(self, name), low, high)
        if self.regressor is not None and (
            isinstance(self.regressor, type)
            or not all(hasattr(self.regressor, name) for name in ("fit", "predict"))
        ):
            raise InputError("regressor must be an object with fit and predict, such as Lasso()")

    @classmethod
    def typed(cls, words: Sequence[str]) -> "Settings":
        """From words such as 'state_size=8'."""
        values: dict[str, Any] = {}
        for name, _, text in (word.partition("=") for word in words):
            name, text = name.strip().replace("-", "_"), text.strip()
            if name not in _RANGES | _CHOICES:
                raise InputError(unknown("setting", name, _RANGES | _CHOICES))
            values[name] = int(text) if text.isdecimal() else text
        return cls(**values)

    def features_for(self, size: int) -> int:
        """The random features that are projected onto `size` dimensions."""
        return self.random_features or max(128, 4 * size)
