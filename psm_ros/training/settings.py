"""The options of a fit. The defaults are meant to be left alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, get_args, get_origin

from psm_ros.core.errors import InputError, check_whole, unknown

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the share of it that is done."""

# Defaults for new models. A fitted model holds its own.
WINDOW = 20  # steps of the past that a filter keeps
GLITCH_STEPS = 2  # the most readings in a row that are held back as glitches


@dataclass(frozen=True)
class Settings:
    """Numbers show their range, and None leaves the choice to the kind. See docs/family.md."""

    stage_one: Literal["joint", "conditional"] = "joint"
    state_size: Annotated[int | None, 1, 512] = None
    random_features: Annotated[int | None, 8, 8192] = None
    refinement_steps: Annotated[int, 0, 10**6] = 1600
    use_belief: bool = True  # false blinds the default head to the belief, to measure its worth
    regressor: Any = None
    start: Literal["two-stage", "random"] = "two-stage"
    history: Annotated[int | None, 1, 100] = None
    future: Annotated[int | None, 1, 100] = None
    samples: Annotated[int | None, 10, 10**9] = None
    factors: Annotated[int | None, 1, 1024] = None
    decomposition: Literal["deflation", "als"] = "deflation"
    held_steps: Annotated[int | None, 1000, 10**9] = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(unknown(name, str(getattr(self, name)), choices))
        for name, (_, low, high) in _RANGES.items():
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
            name = name.strip().replace("-", "_")
            text = text.strip()
            if name not in _RANGES | _CHOICES:
                raise InputError(unknown("setting", name, _RANGES | _CHOICES))
            values[name] = int(text) if text.isdecimal() else text
        return cls(**values)

    def features_for(self, size: int) -> int:
        """The random features that are projected onto `size` dimensions."""
        return self.random_features or max(128, 4 * size)


_RANGES = {f.name: get_args(f.type) for f in fields(Settings) if get_origin(f.type) is Annotated}
_CHOICES = {f.name: get_args(f.type) for f in fields(Settings) if get_origin(f.type) is Literal}
_FOR_EVERY_KIND = ("refinement_steps", "history", "future", "samples", "held_steps")
KIND_SETTINGS = tuple(f.name for f in fields(Settings) if f.name not in _FOR_EVERY_KIND)
