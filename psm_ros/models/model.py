"""A fitted model: parameters and a spec, never a belief."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.model_file import read_model_file, write_model_file
from psm_ros.core.spec import Spec
from psm_ros.models.committee import Committee
from psm_ros.models.compiled import CompiledEngine
from psm_ros.models.linear import Linear
from psm_ros.models.live import LiveFilter
from psm_ros.models.state import Weights, initial_state
from psm_ros.models.surprise import Normal
from psm_ros.models.thesis import ThesisHead

HEADS = {"rff-psr": Committee, "rff-psr-thesis": ThesisHead}


class Baseline(NamedTuple):
    """What scoring needs of the training data, kept so that it can be done without that data."""

    linear: Linear  # ARX on the signals of the model's `Units`
    spread: Floats  # each channel's standard deviation


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    kind: str
    weights: Weights
    normal: Normal
    cautions: tuple[str, ...] = ()  # reasons not to trust what-if predictions
    spec: Spec | None = None  # these two belong to models fitted on bags
    baseline: Baseline | None = None

    @property
    def horizon(self) -> int:
        """The number of steps ahead that the model was trained to predict."""
        return len(self.weights.spread.usual)

    def require_spec(self) -> Spec:
        if self.spec is None:
            raise InputError(
                "this model was fitted on arrays, so it names no topics; fit one with 'psm fit'"
            )
        return self.spec

    def filter(self, device: str = "cpu") -> LiveFilter:
        """A new filter in its initial state, compiled for the CPU or under torch on `cuda`."""
        state = initial_state(self.weights)
        if device == "cpu":
            return LiveFilter(self.weights, self.normal, CompiledEngine(self.weights, state))
        gpu = torch_device(device)
        from psm_ros.models.tensor_engine import TensorEngine

        return LiveFilter(self.weights, self.normal, TensorEngine(self.weights, state, gpu))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. An existing file is replaced whole or not at all."""
        arrays = tree.leaves(self.weights) | tree.leaves(self.normal, "normal.")
        if self.baseline is not None:
            arrays |= tree.leaves(self.baseline, "baseline.")
        spec = self.spec and self.spec.model_dump()
        description = {"kind": self.kind, "spec": spec, "cautions": self.cautions}
        write_model_file(Path(path), arrays, description)

    def __repr__(self) -> str:
        units = self.weights.units
        return (
            f"Model(kind={self.kind!r}, observations={len(units.mean)}, "
            f"actions={len(units.action_mean)}, horizon={self.horizon})"
        )


def load(path: str | os.PathLike[str]) -> Model:
    arrays, description = read_model_file(Path(path))
    try:
        weights = tree.build(Weights, arrays, head=HEADS[description["kind"]])
        normal, cautions = tree.build(Normal, arrays, "normal."), tuple(description["cautions"])
        spec = description["spec"] and Spec.model_validate(description["spec"])
        scored = "baseline.spread" in arrays
        baseline = tree.build(Baseline, arrays, "baseline.") if scored else None
    except (KeyError, ValueError) as error:
        raise InputError(f"model file {path} is not one this psm_ros knows: {error!r}") from error
    return Model(description["kind"], weights, normal, cautions, spec, baseline)
