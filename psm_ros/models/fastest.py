"""`device=auto`: times a filter's work on the CPU and on the GPU, and takes the faster."""

import time
from collections.abc import Callable

import numpy as np

from psm_ros.core.devices import has_gpu
from psm_ros.models.live_filter import LiveFilter

ROUND_TRIP_S = 300e-6  # a guess at the least in which a GPU steps, predicts and sends that back
TRIALS = 9  # steps that are timed; a GPU's graph is captured within the first half


def on_fastest_device(
    make: Callable[[str], LiveFilter], device: str, plans: tuple[int, ...] = ()
) -> LiveFilter:
    """A filter on the device. `auto` imports no torch if the CPU cannot lose.

    `plans` are the number and the length of those that each step will predict, if it is not one.
    """
    if device != "auto":
        return make(device)
    cpu = make("cpu")
    cpu_s = _step_s(cpu, plans)
    if cpu_s < ROUND_TRIP_S or not has_gpu():
        return cpu
    gpu = make("cuda")
    return gpu if _step_s(gpu, plans) < cpu_s else cpu


def _step_s(live: LiveFilter, plans: tuple[int, ...]) -> float:
    """The time of an update and a prediction, with the readings that the filter expects."""
    actions = np.zeros((*plans, live.plan_shape[-1]) if plans else live.plan_shape)
    first = np.s_[0, 0] if plans else np.s_[..., 0, :]
    times = []
    for _ in range(TRIALS):
        start_s = time.perf_counter()
        live.update(actions[first], live.predict(actions).mean[first])
        times.append(time.perf_counter() - start_s)
    live.reset()
    return min(times[TRIALS // 2 :])
