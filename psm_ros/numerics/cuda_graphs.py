"""Work of a fixed shape on a GPU, launched as one CUDA graph."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

WARM_UP = 3  # runs, in which the libraries choose their kernels and take their memory


class CudaGraph:
    """Runs `work` on each call. It must read and write tensors that stay, and never wait on one.

    On a GPU the first calls run it as it is, and the rest replay its graph. What it returns is
    then overwritten by the next call.
    """

    def __init__(self, work: Callable[[], Any], device: torch.device) -> None:
        self._work = work
        self._device = device
        self._runs = 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._result: Any = None

    def __call__(self) -> Any:
        self._runs += 1
        if self._device.type == "cuda" and self._runs <= WARM_UP + 1:
            with torch.cuda.device(self._device), _without_magma():
                if self._runs <= WARM_UP:
                    return self._warm_up()
                self._capture()
        if self._graph is None:
            return self._work()
        self._graph.replay()
        return self._result

    def prepare(self) -> None:
        """On a GPU, run the work until its graph has been captured."""
        while self._device.type == "cuda" and self._runs <= WARM_UP:
            self()

    def _warm_up(self) -> Any:
        """torch asks that the runs before a capture be on a stream of their own."""
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            result = self._work()
        stream.synchronize()
        return result

    def _capture(self) -> None:
        graph = torch.cuda.CUDAGraph()
        try:
            # torch's own capture stream is made once, on whichever GPU came first.
            with torch.cuda.graph(graph, stream=torch.cuda.Stream(self._device)):
                self._result = self._work()
            self._graph = graph
        except RuntimeError as error:
            warnings.warn(f"this runs without a CUDA graph, and so slower: {error}", stacklevel=2)


@contextmanager
def _without_magma() -> Iterator[None]:
    """MAGMA's solvers wait on the host, which a graph cannot hold."""
    before = torch.backends.cuda.preferred_linalg_library()
    torch.backends.cuda.preferred_linalg_library("cusolver")
    try:
        yield
    finally:
        torch.backends.cuda.preferred_linalg_library(before)
