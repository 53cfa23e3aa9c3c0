"""What a model and a policy have in common: a spec, cameras, a live filter and a file."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from psm_ros import __version__
from psm_ros.core import tree
from psm_ros.core.columns import Columns, numbered
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.files.model_file import POLICY, read_model_file, write_model_file
from psm_ros.core.files.outputs import FileType, check_replaceable
from psm_ros.core.shapes import Shapes, Sizes
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.stream import Camera
from psm_ros.models.coverage.ranges import Coverage
from psm_ros.models.live import Live

type Leaves = Mapping[str, Any]  # a file's arrays and sizes, by name


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learned(ABC):
    """Parameters, and never a belief."""

    FILE_TYPE: ClassVar[FileType]
    NO_SPEC: ClassVar[str]  # why it may have none
    NOT_ONE: ClassVar[str]  # what is said of a file that holds the other class

    kind: str
    spec: Spec | None = None  # None if it knows no topics
    cameras: dict[str, Camera] = field(default_factory=dict)  # by topic, in the spec's order
    coverage: Coverage | None = None  # of the recordings that it was learned from
    names: Columns | None = None  # of its columns, if it has no spec
    release: str = __version__  # that made it

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, int, int]:
        """The number of its observations, actions and targets."""

    @property
    def columns(self) -> Spec | Columns:
        """What names its observations, actions and targets."""
        roles = zip(("observation", "action", "target"), self.sizes, strict=True)
        observations, actions, targets = (numbered(*role) for role in roles)
        return self.spec or self.names or Columns(observations, actions, targets)

    @property
    def observation_names(self) -> list[str]:
        return self.columns.observation_names

    @property
    def action_names(self) -> list[str]:
        return self.columns.action_names

    @property
    def target_names(self) -> list[str]:
        return self.columns.target_names

    @property
    @abstractmethod
    def action_range(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each action in training."""

    @abstractmethod
    def filter(self, device: str = "cpu") -> Live[Any]:
        """A new filter in its initial state."""

    @classmethod
    @abstractmethod
    def from_file(
        cls, leaves: Leaves, description: Leaves, own: type | None, **shared: Any
    ) -> Self:
        """The inverse of `parts` and `description`. `shared` are this class's fields."""

    def require_spec(self) -> Spec:
        if self.spec is None:
            raise InputError(self.NO_SPEC)
        return self.spec

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. It replaces one of its type, whole or not at all, and nothing else."""
        check_replaceable(Path(path), self.FILE_TYPE)
        leaves: dict[str, Any] = {}
        for prefix, part in self.parts().items():
            leaves |= tree.flat(part, prefix)
        sizes = {name: leaves.pop(name) for name in [*leaves] if isinstance(leaves[name], int)}
        write_model_file(Path(path), leaves, self.description() | {"layout": self.layout(sizes)})

    def description(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "release": self.release,
            "spec": self.spec and self.spec.model_dump(),
            "names": self.names and self.names[:3],
        }

    def parts(self) -> dict[str, Any]:
        """Its named tuples, by the prefix of their names in a file."""
        cameras = {f"cameras.{index}.": one for index, one in enumerate(self.cameras.values())}
        return cameras | ({"coverage.": self.coverage} if self.coverage else {})

    def layout(self, stated: Sizes) -> Sizes:
        """All its sizes, once every array is known to agree with them and with those stated."""
        sizes = dict(stated)
        for prefix, part in self.parts().items():
            if not prefix.startswith(("cameras.", "blind.")):
                part.check_shapes(Shapes(part, sizes, prefix))
        sensors = self.spec.observations if self.spec else []
        cameras = [sensor for sensor in sensors if sensor.components]
        for index, sensor in enumerate(cameras):
            camera = self.cameras[sensor.topic]
            camera.check_shapes(Shapes(camera, sizes, f"cameras.{index}."), sensor)
        # The spec alone fixes the order of the columns, so it must have a name for each.
        columns = {"observations": self.observation_names, "actions": self.action_names}
        for role, names in columns.items():
            if len(names) != sizes[role]:
                raise InputError(f"its spec names {len(names)} {role}, its arrays {sizes[role]}")
        return sizes


def load_as[T: Learned](
    path: str | os.PathLike[str], *classes: type[T], own: type | None = None
) -> T:
    """Open a file that holds one of these classes, and check the shape of every array."""
    arrays, description = read_model_file(Path(path))
    wanted = "policy file" if description.get("kind") == POLICY else "model file"
    cls = next((cls for cls in classes if cls.FILE_TYPE.name == wanted), None)
    if cls is None:
        raise InputError(f"{path} {classes[0].NOT_ONE}")
    try:
        leaves = description["layout"] | arrays
        spec = description["spec"] and Spec.model_validate(description["spec"])
        topics = enumerate(spec.cameras if spec else ())
        cameras = {topic: tree.build(Camera, leaves, f"cameras.{i}.") for i, topic in topics}
        names = Columns(*description["names"]) if description.get("names") else None
        shared = {"spec": spec, "cameras": cameras, "names": names}
        learned = cls.from_file(leaves, description, own, release=description["release"], **shared)
        learned.layout(description["layout"])
    except InputError as error:
        raise InputError(f"cannot open {wanted} {path}: {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{wanted} {path} is not one this psm_ros knows: {error!r}") from error
    return learned


def optional(cls: type, leaves: Leaves, prefix: str) -> Any:
    """The part whose names have this prefix, or None if the file has none."""
    present = any(name.startswith(prefix) for name in leaves)
    return tree.build(cls, leaves, prefix) if present else None
