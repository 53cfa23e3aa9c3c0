"""Keeps torch and the BLAS libraries on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # finding them takes as long as a small fit


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then come out the same on any number of cores, and a busy machine does not stall."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad(), _pools().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(threads)
