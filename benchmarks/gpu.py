"""The GPU beside the CPU. It needs no ROS, network or recordings.

Usage: python benchmarks/gpu.py [DEVICE [SECTION...]]. With `cpu` it times that twice.
Each section spends minutes on compiling, so they run side by side, in a process each.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator

import numpy as np
import torch
from harness import header, row, timed
from support.systems import motion

import psm_ros
from psm_ros.core.devices import torch_device

MANY, LONG = 4096, 1_000_000

type Figures = Iterator[tuple[str, float]]


def seconds(work: Callable[[int], object], device: str, runs: int) -> float:
    """For one run, once any graph is captured."""
    for repeats in (8, runs):
        _, total = timed(lambda n=repeats: ([work(k) for k in range(n)], _finish(device)))
    return total / runs


def _finish(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)


def step(device: str) -> Figures:
    observations, actions = motion(4000)
    live, start_s = timed(psm_ros.fit(observations, actions, quick=True).filter, device)
    yield "Making a filter (s)", start_s
    yield (
        "A step (µs)",
        1e6 * seconds(lambda t: live.update(actions[t], observations[t]), device, 1000),
    )
    yield (
        "A ten-step prediction (µs)",
        1e6 * seconds(lambda t: live.predict(actions[t : t + 10]), device, 300),
    )


def streams(device: str) -> Figures:
    observations, actions = motion(2 * MANY)
    live = psm_ros.fit(observations[:4000], actions[:4000], quick=True).filters(MANY, device)
    each = seconds(
        lambda t: live.update(actions[t : t + MANY], observations[t : t + MANY]), device, 10
    )
    yield f"A step of {MANY} streams (ms)", 1e3 * each


def plans(device: str) -> Figures:
    observations, actions = motion(2 * MANY)
    observations, actions = observations[:, :6], actions[:, :2]
    live = psm_ros.fit(observations[:4000], actions[:4000], quick=True).filter(device)
    tried = actions[np.arange(MANY)[:, None] + np.arange(50)]
    each = seconds(lambda _: live.predict(tried).mean, device, 10)
    yield f"{MANY} plans of 50 steps, 6 readings (ms)", 1e3 * each


def fit(device: str) -> Figures:
    data = motion(LONG, 1)
    psm_ros.fit(*motion(4000), quick=True, device=device)
    yield (
        "A quick fit of a million steps (s)",
        timed(psm_ros.fit, *data, quick=True, device=device)[1],
    )


SECTIONS = {section.__name__: section for section in (step, streams, plans, fit)}


def main(device: str = "cuda", *names: str) -> None:
    try:
        place = torch_device(device)
    except psm_ros.InputError as error:
        sys.exit(f"Nothing was timed: {error}")
    if not names:
        print(torch.cuda.get_device_name(place) if device != "cpu" else "No GPU is in use.", "\n")
        header("What", device, "One CPU core", "Ratio")
        sys.stdout.flush()
        children = [subprocess.Popen([sys.executable, __file__, device, name]) for name in SECTIONS]
        sys.exit(max([child.wait() for child in children]))
    for name in names:
        ours = {}
        for what, ours[what] in SECTIONS[name](device):
            print(f"{what}: {ours[what]:.3g}", file=sys.stderr)
        for what, cpu in SECTIONS[name]("cpu"):
            row(what, ours[what], cpu, ours[what] / cpu)


if __name__ == "__main__":
    main(*sys.argv[1:])
