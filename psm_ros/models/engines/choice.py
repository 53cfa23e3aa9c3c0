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
    wait: bool = True,
) -> Engine[State]:
    """One in the initial state. `library` runs it on the CPU, and torch on any other device.

    Unless it may `wait`, it runs uncompiled while it is being compiled.
    """
    state = tree.apply(lambda part: np.tile(part, (*streams, 1)), weights.initial_state())
    if library == "torch" or device != "cpu" or (streams and library == "numpy"):
        place = torch_device(device)
        from psm_ros.models.engines.tensors import TensorEngine

        return TensorEngine(weights, state, place)
    if library == "numba" and (engine := if_it_compiles(lambda: _compiled(weights, state, wait))):
        return engine
    return ArrayEngine(weights, state)


def _compiled[State](weights: Recursion[State], state: State, wait: bool) -> Engine[State]:
    from psm_ros.models.engines.compiled import CompiledEngine, StartingEngine

    engine = CompiledEngine(weights, state)
    if wait or all(entry.is_ready() for entry in engine.entries):
        return engine.link()
    return StartingEngine(weights, engine)
