"""Runs roll-outs: from a tape on a CPU, as a graph on a GPU, or if nothing compiles under NumPy."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Floats
from psm_ros.models.recursion import Weights
from psm_ros.models.roll_outs.step import Imagined, Outlook, roll_out, stretch
from psm_ros.numerics.compiling import tape_player
from psm_ros.numerics.tracing.tape import Tape, Trace

if TYPE_CHECKING:
    from psm_ros.models.model import Model

SHAPES = 16  # of plans, whose graphs are kept


class Runner(Protocol):
    def __call__(
        self, start: Imagined, commands: Floats, steps: int, wanted: tuple[str, ...]
    ) -> Sequence[np.ndarray]:
        """These fields of an `Outlook`, with a row for each of `commands`, and `steps` or more.

        `start` is one state, or has a row for each.
        """


_on_cpu: WeakKeyDictionary["Model", Runner] = WeakKeyDictionary()


def runner_for(model: "Model", device: str) -> Runner:
    """On the CPU all of a model's filters share one, since tracing takes a while."""
    if device != "cpu":
        return _OnDevice(model.weights, device)
    return _on_cpu.setdefault(model, _OnCpu(model.weights))


class _OnCpu:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._horizon = len(weights.monitor.intervals.usual)
        self._trace: Trace | None = None
        self._tapes: dict[tuple[str, ...], Tape] = {}

    def __call__(
        self, start: Imagined, commands: Floats, steps: int, wanted: tuple[str, ...]
    ) -> Sequence[np.ndarray]:
        weights = self._weights
        d_o, d_a = weights.widths
        if not (play := tape_player()):
            return _under_numpy(weights, start, commands, steps, wanted)
        if wanted not in self._tapes:
            step = partial(stretch, weights, self._horizon)
            self._trace = self._trace or Trace(step, start, self._horizon * d_a)
            self._tapes[wanted] = self._trace.tape(wanted)
        rounds = math.ceil(steps / self._horizon)
        found = play(self._tapes[wanted], np.concatenate(start, -1), commands, rounds)
        widths = [start.targets.shape[-1] if name == "targets" else d_o for name in wanted]
        parts = np.split(found, self._horizon * np.cumsum(widths[:-1], dtype=int), 1)
        return [part.reshape(-1, len(commands)).T for part in parts]


def _under_numpy(
    weights: Weights, start: Imagined, commands: Floats, steps: int, wanted: tuple[str, ...]
) -> Sequence[np.ndarray]:
    each = tree.apply(lambda x: np.broadcast_to(x, (len(commands), x.shape[-1])), start)
    with np.errstate(all="ignore"):
        outlook = roll_out(weights, each, commands, steps, "targets" in wanted)
    return [getattr(outlook, name) for name in wanted]


class _OnDevice:
    def __init__(self, weights: Weights, device: str) -> None:
        import torch

        from psm_ros.numerics.fusing import fused

        self._send = partial(torch.tensor, device=torch_device(device))
        self._fused = fused(_without_std, torch_device(device))
        self._weights = tree.apply(self._send, weights)
        self._graphs = lru_cache(SHAPES)(self._graph)

    def __call__(
        self, start: Imagined, commands: Floats, steps: int, wanted: tuple[str, ...]
    ) -> Sequence[np.ndarray]:
        from psm_ros.models.engines.tensors import send_to

        shapes = tuple((x.shape, x.dtype) for x in (commands, *start))
        inputs, work = self._graphs(shapes, steps, wanted)
        for array, tensor in zip((commands, *start), inputs, strict=True):
            send_to(array, tensor)
        return [part.cpu().numpy() for part in work()]

    def _graph(self, shapes: Any, steps: int, wanted: tuple[str, ...]) -> tuple[list[Any], Any]:
        from psm_ros.numerics.cuda_graphs import CudaGraph

        commands, *parts = inputs = [self._send(np.zeros(*shape)) for shape in shapes]
        each = Imagined._make(part.expand(len(commands), -1) for part in parts)
        horizon = len(self._weights.monitor.intervals.usual)
        steps += -steps % horizon
        is_for_a_planner = "std" not in wanted and len(commands) > 1
        one_stretch = self._fused_stretch if is_for_a_planner else stretch

        def work() -> list[Any]:
            outlook = roll_out(
                self._weights, each, commands, steps, "targets" in wanted, one_stretch
            )
            return [getattr(outlook, name) for name in wanted]

        return inputs, CudaGraph(work, commands.device)

    def _fused_stretch(
        self, weights: Weights, steps: int, state: Imagined, commands: Any, with_targets: bool
    ) -> tuple[Imagined, Outlook]:
        """Its inputs always have one layout, so that one compilation serves any number of plans."""
        import torch

        inputs = [x.clone(memory_format=torch.contiguous_format) for x in (commands, *state)]
        for tensor in inputs:
            torch._dynamo.maybe_mark_dynamic(tensor, 0)
        return self._fused(weights, steps, Imagined(*inputs[1:]), inputs[0], with_targets)


def _without_std(*arguments: Any) -> tuple[Imagined, Outlook]:
    """A compiler then leaves out all that only they need."""
    state, outlook = stretch(*arguments)
    return state, outlook._replace(std=outlook.mean[..., :0])
