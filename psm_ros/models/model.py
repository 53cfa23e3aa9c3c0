"""A fitted model: a filter, a head and their optional parts, which `psm_ros.load` opens."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Floats
from psm_ros.core.errors import check_whole
from psm_ros.core.files.model_file import MODEL_FILE
from psm_ros.core.shapes import Sizes
from psm_ros.models.cameras.balance import Balance, BalancedFilter
from psm_ros.models.coverage.ranges import Coverage
from psm_ros.models.fastest import on_fastest_device
from psm_ros.models.learned import Learned, Leaves, load_as, optional
from psm_ros.models.live_filter import LiveFilter, discrete_head
from psm_ros.models.odometry.reckoning import Reckoning
from psm_ros.models.recursion import Weights
from psm_ros.models.reference.stored import Baseline, Reference
from psm_ros.models.registry import kind_named
from psm_ros.models.targets.coasting import Coasting

if TYPE_CHECKING:
    from psm_ros.models.pure.model import PureModel

MAX_STREAMS = 100_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Learned):
    """Tracks a robot and predicts what commands will do. `psm_ros.fit` makes one."""

    FILE_TYPE = MODEL_FILE
    NO_SPEC = "this model was fitted on arrays, so it names no topics; give its fit a spec"
    NOT_ONE = "is a policy, which acts but does not predict; it is no model"

    weights: Weights
    coverage: Coverage = field()
    reckoning: Reckoning | None = None  # if it has a body velocity, and is of 0.4 or later
    coasting: Coasting | None = None  # likewise, if it has cameras and targets
    cautions: tuple[str, ...] = ()  # reasons not to trust what-if predictions
    # What scoring needs of the training data. A model from before 0.4 may lack either.
    baseline: Baseline | None = None
    reference: Reference | None = None
    scores: dict[str, Any] | None = None  # on held-out data, as `psm fit --json` prints them
    blind: "tuple[Model, Balance] | None" = None  # if it has cameras and other sensors

    @property
    def sizes(self) -> tuple[int, int, int]:
        return *self.weights.widths, len(self.weights.estimator.mean)

    @property
    def horizon(self) -> int:
        """The number of steps ahead that the model was trained to predict."""
        return len(self.weights.monitor.intervals.usual)

    @property
    def window(self) -> int:
        """The steps that a new filter needs to warm up."""
        return self.weights.window

    @property
    def action_range(self) -> tuple[Floats, Floats]:
        low, high = self.weights.trained_range()
        d_o = self.weights.widths[0]
        return low[d_o:], high[d_o:]

    @property
    def needs_cameras(self) -> bool:
        """Whether it predicts or estimates anything but frames from them."""
        return self.blind[1].is_used if self.blind else bool(self.cameras)

    @property
    def symbols(self) -> Floats:
        """Of a discrete model: the observations that it knows, one a row, in the data's units."""
        units = self.weights.units
        return (units.mean + units.scale * discrete_head(self.weights).symbols).round(9) + 0.0

    @property
    def library(self) -> str:
        """What runs one stream of it on the CPU: numba, numpy or torch."""
        return kind_named(self.kind, type(self.weights.filter)).engine

    def filter(self, device: str = "cpu", wait: bool = True) -> LiveFilter:
        """A new filter in its initial state, on `cpu`, `cuda`, or with `auto` the faster.

        The first on a machine is compiled. If it may not `wait` for that, it runs slowly meanwhile.
        """
        wait = wait or device == "auto"  # which times it
        return on_fastest_device(lambda name: self._filter(name, (), wait), device)

    def filters(self, count: int, device: str = "cpu") -> LiveFilter:
        """One filter for `count` independent streams."""
        check_whole("count", count, 1, MAX_STREAMS)
        return on_fastest_device(lambda name: self._filter(name, (count,)), device)

    def pure(self, device: str = "cpu") -> "PureModel":
        """Its update, prediction and estimate as pure torch functions of a filter's `state`."""
        torch_device(device)  # or says why not
        from psm_ros.models.pure.model import PureModel

        return PureModel(self, device)

    def _filter(self, device: str, streams: tuple[int, ...], wait: bool = True) -> LiveFilter:
        return (BalancedFilter if self.blind else LiveFilter)(self, device, streams, wait=wait)

    def __repr__(self) -> str:
        d_o, d_a = self.weights.widths
        return (
            f"Model(kind={self.kind!r}, observations={d_o}, actions={d_a}, horizon={self.horizon})"
        )

    def description(self) -> dict[str, Any]:
        return super().description() | {"cautions": self.cautions, "scores": self.scores}

    def parts(self) -> dict[str, Any]:
        found = {"": self.weights} | super().parts()
        if self.baseline:
            found["baseline."] = self.baseline
        if self.reference:
            found["reference."] = self.reference
        if self.reckoning:
            found["reckoning."] = self.reckoning
        if self.coasting:
            found["coasting."] = self.coasting
        if self.blind:
            blind, found["balance."] = self.blind
            found |= {f"blind.{prefix}": part for prefix, part in blind.parts().items()}
        return found

    def layout(self, stated: Sizes) -> Sizes:
        if self.blind:
            sizes = self.blind[0].layout(_under("blind.", stated))
            stated = stated | {f"blind.{name}": size for name, size in sizes.items()}
        return super().layout(stated)

    @classmethod
    def from_file(
        cls, leaves: Leaves, description: Leaves, own: type | None, **shared: Any
    ) -> Self:
        kind = kind_named(description["kind"], own)
        if balance := optional(Balance, leaves, "balance."):
            shared["blind"] = cls.from_file(_under("blind.", leaves), description, own), balance
        return cls(
            kind=description["kind"],
            weights=tree.build(Weights, leaves, filter=kind.filter, head=kind.head),
            coverage=tree.build(Coverage, leaves, "coverage."),
            cautions=tuple(description["cautions"]),
            baseline=optional(Baseline, leaves, "baseline."),
            reference=optional(Reference, leaves, "reference."),
            reckoning=optional(Reckoning, leaves, "reckoning."),
            coasting=optional(Coasting, leaves, "coasting."),
            scores=description.get("scores"),
            **shared,
        )


def _under(prefix: str, named: Leaves) -> dict[str, Any]:
    return {name.removeprefix(prefix): x for name, x in named.items() if name.startswith(prefix)}


def load(path: str | os.PathLike[str], kind: type | None = None) -> Model:
    """Open a model file. `kind` is needed only for a model of your own class."""
    return load_as(path, Model, own=kind)
