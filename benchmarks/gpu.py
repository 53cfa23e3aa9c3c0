"""The GPU beside the CPU. It needs no ROS, network or recordings.

Usage: python benchmarks/gpu.py [DEVICE]. With `cpu` it times the same torch path there.
"""

import sys

import numpy as np
import torch
from harness import header, row, timed
from support.systems import motion

import psm_ros
from psm_ros.core.devices import torch_device

MANY, LONG = 4096, 1_000_000


def seconds(work, device: str, runs: int) -> float:
    """For one run, once any graph is captured."""
    for repeats in (8, runs):
        _, total = timed(lambda n=repeats: ([work(k) for k in range(n)], _finish(device)))
    return total / runs


def _finish(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)


def main(device: str = "cuda") -> None:
    try:
        place = torch_device(device)
    except psm_ros.InputError as error:
        sys.exit(f"Nothing was timed: {error}")
    print(torch.cuda.get_device_name(place) if device != "cpu" else "No GPU is in use.", "\n")
    model, (observations, actions) = psm_ros.fit(*motion(4000)), motion(LONG, 1)
    rows = np.arange(MANY)
    plans, found = actions[rows[:, None] + np.arange(10)], []
    for name in (device, "cpu"):
        one, many = model.filter(name), model.filters(MANY, name)
        for t in range(30):
            one.update(actions[t], observations[t])
        psm_ros.fit(*motion(4000), quick=True, device=name)
        cases = (
            (1e6, 1000, lambda t, live=one: live.update(actions[t], observations[t])),
            (1e3, 20, lambda t, live=many: live.update(actions[rows + t], observations[rows + t])),
            (1e3, 20, lambda t, live=one: live.predict(plans)),
        )
        found.append([unit * seconds(work, name, runs) for unit, runs, work in cases])
        found[-1].append(timed(psm_ros.fit, observations, actions, quick=True, device=name)[1])
        found[-1].append(timed(psm_ros.fit, *motion(4000), device=name)[1])
    aims = {
        "A filter step (µs)": 100,
        f"A step of {MANY} streams (ms)": "",
        f"{MANY} ten-step plans (ms)": 1,
        "A closed-form fit of a million steps (s)": 5,
        "A refined fit of 4,000 steps (s)": "",
    }
    header("What", device, "One CPU core", "Ratio", "Aim on an H100")
    for (name, aim), ours, cpu in zip(aims.items(), *found, strict=True):
        row(name, ours, cpu, ours / cpu, aim)


if __name__ == "__main__":
    main(*sys.argv[1:])
