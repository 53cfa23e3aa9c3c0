"""Finds the device on which a filter is fastest."""

import time
from collections.abc import Callable

import numpy as np

from psm_ros.core.devices import has_gpu
from psm_ros.models.live import LiveFilter

ROUND_TRIP_S = 300e-6  # less than a GPU needs to launch the hundreds of kernels in one step
TRIALS = 9  # a graph is captured within the first half


def fastest(make: Callable[[str], LiveFilter], device: str) -> LiveFilter:
    """`auto` times both. Where the CPU cannot lose, torch is not even imported."""
    if device != "auto":
        return make(device)
    cpu = make("cpu")
    if (cpu_s := _step_s(cpu)) < ROUND_TRIP_S or not has_gpu():
        return cpu
    return gpu if _step_s(gpu := make("cuda")) < cpu_s else cpu


def _step_s(live: LiveFilter) -> float:
    """Of an update and a prediction, with the readings that it expects."""
    times, plan = [], np.zeros(live.plan_shape)
    for _ in range(TRIALS):
        start_s = time.perf_counter()
        live.update(plan[..., 0, :], live.predict(plan).mean[..., 0, :])
        times.append(time.perf_counter() - start_s)
    live.reset()
    return min(times[TRIALS // 2 :])
