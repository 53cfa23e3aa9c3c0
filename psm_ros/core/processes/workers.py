"""Maps a function over a large job's chunks, in this process, local ones or a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from psm_ros.core.errors import InputError
from psm_ros.core.processes.signals import end_with_parent

CONNECT_S = 10
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

WorkerMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""Like `map`. Results come in order, so their sums are the same whoever makes them."""


@contextmanager
def open_workers(workers: int = 0, scheduler: str | None = None) -> Iterator[WorkerMap]:
    if scheduler:
        with _cluster(scheduler) as worker_map:
            yield worker_map
    elif workers:
        with _pool(workers) as pool:
            yield partial(_in_order, pool.submit, lambda: workers)
    else:
        yield map


@contextmanager
def meanwhile[Result](work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Starts the work in another process, and gives a function that waits for its result."""
    with _pool(1) as pool:
        yield pool.submit(work).result


@contextmanager
def _pool(workers: int) -> Iterator[Any]:
    import loky

    pool = loky.ProcessPoolExecutor(workers, initializer=end_with_parent, env=ONE_THREAD)
    try:
        yield pool
    except BrokenExecutor as error:
        raise InputError("a worker was killed, perhaps for memory; use fewer") from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[WorkerMap]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("a scheduler needs Dask: install psm_ros with the extra [dask]") from error
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_S)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {address} has no workers") from error
        submit = partial(client.submit, pure=False)
        try:
            yield partial(_in_order, submit, lambda: sum(client.nthreads().values()))
        except KilledWorker as error:
            raise InputError(f"Dask's workers keep dying, perhaps for memory: {error}") from error


def _in_order(
    submit: Any, threads: Callable[[], int], function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """`map` by `submit`. Few items are under way at a time, or their results would pile up."""
    waiting: deque[Any] = deque()
    most = 2 * max(threads(), 1)
    for item in items:
        waiting.append(submit(function, item))
        if len(waiting) > most:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
