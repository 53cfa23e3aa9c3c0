"""What a fit can be told. The defaults are meant to be left alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from psm_ros.core.errors import InputError, check_whole, unknown

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the share of it that is done."""

KINDS = ("rff-psr", "rff-psr-thesis", "kalman", "hmm", "hse-psr", "psrnn", "factored-psrnn")
MAX_HORIZON = 100
# Defaults for new models. A fitted model holds its own.
WINDOW = 20  # steps of the past that a filter keeps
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
_LARGEST_STATES = {"psrnn": 256, "factored-psrnn": 512}  # and 64 for the rest
_RANDOM = ("rff-psr", "rff-psr-thesis", "psrnn", "factored-psrnn")
_TAKEN_BY = {
    "stage_one": ("rff-psr", "rff-psr-thesis"),
    "state_size": (*_RANDOM, "kalman", "hmm"),
    "random_features": _RANDOM,
    "use_belief": ("rff-psr",),
    "regressor": (*_RANDOM, "kalman", "hmm"),
    "start": _RANDOM,
    "factors": ("factored-psrnn",),
    "decomposition": ("factored-psrnn",),
}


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
            isinstance(self.regressor, type) or not _has(self.regressor, "fit", "predict")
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

    def require_fitting(self, kind: str) -> None:
        """A setting that the kind has no use for would be ignored in silence."""
        for name, kinds in _TAKEN_BY.items():
            if kind not in kinds and getattr(self, name) not in (None, getattr(Settings, name)):
                raise InputError(f"{kind} takes no {name}; only {', '.join(kinds)} can")
        check_whole("state_size", self.state_size or 1, 1, _LARGEST_STATES.get(kind, 64))


@dataclass(frozen=True)
class Job:
    """The options of one fit, checked before any work is done."""

    kind: str | type = "rff-psr"
    horizon: int = 10
    seed: int = 0
    quick: bool = False
    device: str = "cpu"
    settings: Settings = field(default_factory=Settings)
    workers: int = 0
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.kind, type):
            if not _has(self.kind, "_fields", "initial", "fit", "update"):
                raise InputError(
                    f"{self.kind.__name__} must be a NamedTuple with the field 'initial', the "
                    "class method 'fit' and the method 'update'"
                )
        elif self.kind not in KINDS:
            raise InputError(unknown("kind", str(self.kind), KINDS))
        else:
            self.settings.require_fitting(self.kind)
        check_whole("horizon", self.horizon, 1, MAX_HORIZON)
        check_whole("workers", self.workers, 0, 1024)
        if self.workers and self.scheduler:
            raise InputError("give workers or a scheduler, not both")
        check_whole("seed", self.seed, 0, 2**63 - 1)


def _has(thing: Any, *names: str) -> bool:
    return all(hasattr(thing, name) for name in names)
