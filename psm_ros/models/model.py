"""A fitted model: parameters and a spec, never a belief."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, check_whole
from psm_ros.core.files.model_file import (
    IMPLIED_LAYOUT,
    MODEL_FILE,
    NO_SPEC,
    POLICY,
    Arrays,
    read_model_file,
    write_model_file,
)
from psm_ros.core.files.outputs import check_replaceable
from psm_ros.core.shapes import Shapes
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.balance import Balance, BalancedFilter
from psm_ros.models.cameras.step import (
    Projection,
    projection_arrays,
    stored_projections,
)
from psm_ros.models.coverage.ranges import Coverage, before_format_3
from psm_ros.models.engines.arrays import ArrayEngine
from psm_ros.models.engines.choice import fastest
from psm_ros.models.engines.compiled import CompiledEngine
from psm_ros.models.engines.protocol import Engine
from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.layout_check import CONSTANTS, checked_layout, checked_weights
from psm_ros.models.live import LiveFilter, discrete_head
from psm_ros.models.monitor.surprise import SurpriseScale
from psm_ros.models.registry import Layout, layout_of
from psm_ros.models.state import Weights, initial_state

MAX_STREAMS = 100_000


class Baseline(NamedTuple):
    """What scoring needs of the training data, kept so that it can be done without that data."""

    linear: Linear  # ARX on the signals of the model's `Units`
    spread: Floats  # each channel's standard deviation

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.check("linear")
        shapes.vectors("observations", "spread")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    kind: str
    weights: Weights
    normal: SurpriseScale
    coverage: Coverage
    cautions: tuple[str, ...] = ()  # reasons not to trust what-if predictions
    spec: Spec | None = None  # the rest belong to models fitted on bags
    baseline: Baseline | None = None
    cameras: dict[str, Projection] = field(default_factory=dict)  # by topic, in the spec's order
    blind: "tuple[Model, Balance] | None" = None

    @property
    def horizon(self) -> int:
        """The number of steps ahead that the model was trained to predict."""
        return len(self.weights.spread.usual)

    @property
    def action_range(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each action in training."""
        units, spread, d_o = self.weights.units, self.weights.spread, len(self.weights.units.mean)
        scale = 1 / np.where(units.action_gain > 0, units.action_gain, np.inf)
        middle, half = (
            units.action_mean + scale * spread.centre[d_o:],
            scale * spread.half_range[d_o:],
        )
        return middle - half, middle + half

    @property
    def symbols(self) -> Floats:
        """Of a discrete model: the observations that it knows, one a row, in the data's units."""
        units = self.weights.units
        return (units.mean + units.scale * discrete_head(self.weights).symbols).round(9) + 0.0

    def require_spec(self) -> Spec:
        if self.spec is None:
            raise InputError(NO_SPEC)
        return self.spec

    def filter(self, device: str = "cpu") -> LiveFilter:
        """A new filter in its initial state, on `cpu`, `cuda`, or with `auto` the faster."""
        return fastest(self._filter, device)

    def filters(self, count: int, device: str = "cpu") -> LiveFilter:
        """One filter for `count` independent streams, under torch."""
        check_whole("count", count, 1, MAX_STREAMS)
        return fastest(lambda name: self._filter(name, count), device)

    def _filter(self, device: str, *streams: int) -> LiveFilter:
        parts = self.weights, self.normal, self._engine(device, *streams)
        if self.blind:
            return BalancedFilter(*parts, self.blind[0]._filter(device, *streams), self.blind[1])
        return LiveFilter(*parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. It replaces a model, whole or not at all, and nothing else."""
        check_replaceable(Path(path), MODEL_FILE)
        description = {
            "kind": self.kind,
            "spec": self.spec and self.spec.model_dump(),
            "cautions": self.cautions,
            "layout": checked_layout(self, CONSTANTS),
        }
        write_model_file(Path(path), _arrays(self), description)

    def __repr__(self) -> str:
        units = self.weights.units
        return (
            f"Model(kind={self.kind!r}, observations={len(units.mean)}, "
            f"actions={len(units.action_mean)}, horizon={self.horizon})"
        )

    def _engine(self, device: str, *streams: int) -> Engine:
        parts = self.weights, initial_state(self.weights, *streams)
        engine = layout_of(self.kind, type(self.weights.filter)).engine
        if device == "cpu" and engine != "torch" and not streams:
            return CompiledEngine(*parts) if engine == "numba" else ArrayEngine(*parts)
        place = torch_device(device)
        from psm_ros.models.engines.tensors import TensorEngine

        return TensorEngine(*parts, place)


def _arrays(model: Model, prefix: str = "") -> Arrays:
    arrays = tree.leaves(model.weights, prefix)
    for name in ("normal", "coverage", "baseline"):
        if (part := getattr(model, name)) is not None:
            arrays |= tree.leaves(part, f"{prefix}{name}.")
    arrays |= projection_arrays(model.cameras)
    if model.blind:
        arrays |= _arrays(model.blind[0], "blind.") | tree.leaves(model.blind[1], "balance.")
    return arrays


def _model(description: dict[str, Any], layout: Layout, arrays: Arrays, prefix: str = "") -> Model:
    weights = tree.build(Weights, arrays, prefix, filter=layout.filter, head=layout.head)
    if "layout" in description:
        coverage = tree.build(Coverage, arrays, f"{prefix}coverage.")
    else:
        checked_weights(weights, IMPLIED_LAYOUT)
        numbered = [f"action {index}" for index in range(len(weights.units.action_mean))]
        spec = description["spec"] and Spec.model_validate(description["spec"])
        names = spec.action_names if spec else numbered
        coverage = before_format_3(weights, description["cautions"], names)
    scored = f"{prefix}baseline.spread" in arrays
    return Model(
        description["kind"],
        weights,
        tree.build(SurpriseScale, arrays, f"{prefix}normal."),
        coverage,
        baseline=tree.build(Baseline, arrays, f"{prefix}baseline.") if scored else None,
    )


def load(path: str | os.PathLike[str], kind: type | None = None) -> Model:
    """`kind` is needed only for a model of your own class."""
    arrays, description = read_model_file(Path(path))
    if description.get("kind") == POLICY:
        raise InputError(f"{path} is a policy, which acts but does not predict; it is no model")
    try:
        layout = layout_of(description["kind"], kind)
        spec = description["spec"] and Spec.model_validate(description["spec"])
        model = replace(
            _model(description, layout, arrays),
            cautions=tuple(description["cautions"]),
            spec=spec,
            cameras=stored_projections(arrays, spec),
        )
        if "balance.columns" in arrays:
            blind = _model(description, layout, arrays, "blind.")
            model = replace(model, blind=(blind, tree.build(Balance, arrays, "balance.")))
        checked_layout(model, description.get("layout", IMPLIED_LAYOUT))
    except InputError as error:
        raise InputError(f"cannot open model file {path}: {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"model file {path} is not one this psm_ros knows: {error!r}") from error
    return model
