"""The spec: which fields of which topics a model reads. It alone fixes the order of columns."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from psm_ros.core.errors import unknown

MAX_PERIOD_S = 3600.0
MAX_RATE_HZ = 100_000.0
MAX_COMPONENTS = 128
SLOW_HZ = 8.0  # a slower sensor is held between readings, and does not set the period

_Pixels = Annotated[int, Field(ge=1, le=256)]
FrameSize = tuple[_Pixels, _Pixels]  # width and height


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names or []


def _with_units(fields: Any) -> Any:
    if isinstance(fields, dict):
        return {name: unit or "" for name, unit in fields.items()}
    names = _as_list(fields)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("must be a list of names, or lines of 'name: unit'")
    return dict.fromkeys(names, "")


def _with_values(names: Any) -> Any:
    return names if isinstance(names, dict) else dict.fromkeys(_with_units(names))


def _as_sources(sources: Any) -> Any:
    sources = [sources] if isinstance(sources, dict) else _as_list(sources)
    if not isinstance(sources, list):
        return sources
    return [{"topic": source} if isinstance(source, str) else source for source in sources]


class _Section(BaseModel):
    model_config = {"frozen": True, "allow_inf_nan": False}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))
        return values


class Source(_Section):
    """One topic. A fit fills in from the bag whatever the user's spec leaves out."""

    topic: Annotated[str, AfterValidator(lambda name: "/" + name.strip().strip("/"))]
    type: str = ""
    fields: Annotated[dict[str, str], BeforeValidator(_with_units)] = {}
    use_stamps: bool = True
    rate_hz: float = Field(default=0.0, ge=0)
    clock_offset_s: float = 0.0


class Measured(Source):
    frame_id: str = ""  # that its fields are in
    parent_frame_id: str = ""  # that an odometry's pose is in


class Sensor(Measured):
    unbounded: Annotated[list[str], BeforeValidator(_as_list)] = []
    wrapped: Annotated[list[str], BeforeValidator(_as_list)] = []
    turns: dict[
        str, Annotated[float, Field(gt=0)]
    ] = {}  # of wrapped fields that are not in radians
    components: int = Field(default=0, ge=0, le=MAX_COMPONENTS)  # these two are a camera's
    frame_size: FrameSize | None = None  # of its thumbnails


class Command(Source):
    idle: float | None = None
    timeout_s: float | None = Field(default=None, gt=0)
    # The message's other entries, each with its value if the recording showed only one.
    held: Annotated[dict[str, float | None], BeforeValidator(_with_values)] = {}
    joints: dict[str, str] = {}  # for entries of an array, the joint whose position each commands
    sags: dict[str, float] = {}  # for positions, the usual setpoint less the measured value


class Target(Measured):
    """Recorded for training only. The filter estimates it from the other topics."""


def clock_sensors(sensors: Sequence[Sensor]) -> list[Sensor]:
    """The sensors that may time the frames. A camera does so only if all others are slow."""
    others = [sensor for sensor in sensors if not sensor.components]
    return others if any(sensor.rate_hz >= SLOW_HZ for sensor in others) else list(sensors)


def _names(sources: Sequence[Source]) -> list[str]:
    return [f"{source.topic}/{field}" for source in sources for field in source.fields]


def _units(sources: Sequence[Source]) -> list[str]:
    return [unit for source in sources for unit in source.fields.values()]


class Spec(_Section):
    period_s: float = Field(default=0.0, ge=0, le=MAX_PERIOD_S)
    observations: Annotated[list[Sensor], BeforeValidator(_as_sources), Field(min_length=1)]
    actions: Annotated[list[Command], BeforeValidator(_as_sources)] = []
    targets: Annotated[list[Target], BeforeValidator(_as_sources)] = []

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        """A target may share a sensor's topic, and its fields too."""
        for group in (self.sources, self.targets):
            topics = [source.topic for source in group]
            for topic in topics:
                if topics.count(topic) > 1:
                    raise ValueError(f"topic {topic} is listed more than once")
        return self

    @property
    def sources(self) -> list[Source]:
        """The topics that a running filter reads."""
        return [*self.observations, *self.actions]

    @property
    def lead(self) -> Sensor:
        """The sensor whose clock times the frames: the slowest that has a sample in each."""
        sensors = clock_sensors(self.observations)
        fastest = max(sensor.rate_hz for sensor in sensors)
        enough = min(fastest, 0.95 / self.period_s)
        candidates = [sensor for sensor in sensors if sensor.rate_hz >= enough]
        slowest = min(sensor.rate_hz for sensor in candidates)
        return next(sensor for sensor in candidates if sensor.rate_hz <= 1.02 * slowest)

    @property
    def cameras(self) -> dict[str, slice]:
        """Each camera's columns of the observation."""
        ends = accumulate(len(sensor.fields) for sensor in self.observations)
        sensors = zip(self.observations, ends, strict=True)
        return {s.topic: slice(end - s.components, end) for s, end in sensors if s.components}

    @property
    def plain_columns(self) -> list[int]:
        """The columns of the observation that are not a camera's."""
        flags = [not sensor.components for sensor in self.observations for _ in sensor.fields]
        return [column for column, flag in enumerate(flags) if flag]

    @property
    def observation_names(self) -> list[str]:
        return _names(self.observations)

    @property
    def channel_names(self) -> list[str]:
        """What is scored: the plain observations, and then each camera as a whole."""
        return _names([s for s in self.observations if not s.components]) + list(self.cameras)

    @property
    def observation_units(self) -> list[str]:
        return _units(self.observations)

    @property
    def action_names(self) -> list[str]:
        return _names(self.actions)

    @property
    def action_units(self) -> list[str]:
        return _units(self.actions)

    @property
    def target_names(self) -> list[str]:
        return _names(self.targets)

    @property
    def target_units(self) -> list[str]:
        return _units(self.targets)

    @property
    def unbounded_columns(self) -> list[int]:
        flags = [f in s.unbounded or f in s.wrapped for s in self.observations for f in s.fields]
        return [column for column, flag in enumerate(flags) if flag]
