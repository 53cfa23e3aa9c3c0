"""Chooses the engine that runs a model or a policy."""

import warnings

import numpy as np

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.models.engines.arrays import ArrayEngine
from psm_ros.models.engines.protocol import Engine, Recursion

_compiling_failed = False  # then it is not tried again, as a failure can take half a minute


def make_engine[State](
    weights: Recursion[State],
    library: str = "numba",
    device: str = "cpu",
    streams: tuple[int, ...] = (),
) -> Engine[State]:
    """One in the initial state. `library` runs one stream on the CPU, and torch all else."""
    global _compiling_failed
    state = tree.apply(lambda part: np.tile(part, (*streams, 1)), weights.initial_state())
    if library == "torch" or device != "cpu" or streams:
        place = torch_device(device)
        from psm_ros.models.engines.tensors import TensorEngine

        return TensorEngine(weights, state, place)
    if library == "numba" and not _compiling_failed:
        try:
            from psm_ros.models.engines.compiled import CompiledEngine

            return CompiledEngine(weights, state)
        except Exception as error:  # another release of numba can fail in any way
            _compiling_failed = True
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            warnings.warn(
                f"compiling failed, so filters run uncompiled and far slower. {cause}", stacklevel=2
            )
    return ArrayEngine(weights, state)
