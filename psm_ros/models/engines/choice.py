"""Chooses the engine that runs a model or a policy."""

import numpy as np

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.models.engines.arrays import ArrayEngine
from psm_ros.models.engines.protocol import Engine, Recursion
from psm_ros.numerics.compiling import if_it_compiles


def make_engine[State](
    weights: Recursion[State],
    library: str = "numba",
    device: str = "cpu",
    streams: tuple[int, ...] = (),
) -> Engine[State]:
    """One in the initial state. `library` runs one stream on the CPU, and torch all else."""
    state = tree.apply(lambda part: np.tile(part, (*streams, 1)), weights.initial_state())
    if library == "torch" or device != "cpu" or streams:
        place = torch_device(device)
        from psm_ros.models.engines.tensors import TensorEngine

        return TensorEngine(weights, state, place)
    compiled = if_it_compiles(lambda: _compiled(weights, state)) if library == "numba" else None
    return compiled or ArrayEngine(weights, state)


def _compiled[State](weights: Recursion[State], state: State) -> Engine[State]:
    from psm_ros.models.engines.compiled import CompiledEngine

    return CompiledEngine(weights, state)
