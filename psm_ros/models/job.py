"""The options of one fit, checked before any work is done."""

from dataclasses import dataclass, field

from psm_ros.core.errors import InputError, check_whole, unknown
from psm_ros.models.registry import KINDS, kind_named
from psm_ros.training.settings import KIND_SETTINGS, WINDOW, Settings

MAX_HORIZON = 100


@dataclass(frozen=True)
class Job:
    kind: str | type = "rff-psr"
    horizon: int = 10
    seed: int = 0
    quick: bool = False
    device: str = "cpu"
    settings: Settings = field(default_factory=Settings)
    workers: int = 0
    scheduler: str | None = None
    window: int = WINDOW  # no step is learned from unless it has this many before it

    def __post_init__(self) -> None:
        if isinstance(self.kind, type):
            if not all(
                hasattr(self.kind, name) for name in ("_fields", "initial", "fit", "update")
            ):
                raise InputError(
                    f"{self.kind.__name__} must be a NamedTuple with the field 'initial', the "
                    "class method 'fit' and the method 'update'"
                )
        elif self.kind not in KINDS:
            raise InputError(unknown("kind", str(self.kind), KINDS))
        else:
            _check_settings(self.kind, self.settings)
        check_whole("horizon", self.horizon, 1, MAX_HORIZON)
        check_whole("workers", self.workers, 0, 1024)
        if self.workers and self.scheduler:
            raise InputError("give workers or a scheduler, not both")
        check_whole("seed", self.seed, 0, 2**63 - 1)


def _check_settings(name: str, settings: Settings) -> None:
    """A setting that the kind has no use for would be ignored in silence."""
    kind = kind_named(name)
    for setting in KIND_SETTINGS:
        is_set = getattr(settings, setting) not in (None, getattr(Settings, setting))
        if is_set and setting not in kind.settings:
            others = ", ".join(other for other in KINDS if setting in kind_named(other).settings)
            raise InputError(f"{name} takes no {setting}; only {others} can")
    check_whole("state_size", settings.state_size or 1, 1, kind.largest_state)
