"""What the benchmarks share: one thread, the reference measure and data, and table output."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import psm_ros
from psm_ros.core.episode import Floats
from psm_ros.models.monitor.intervals import NINETY_PERCENT

DATA = Path(os.environ.get("PSM_DATA", Path(__file__).parents[2] / "shared" / "data"))

Episodes = list[tuple[Floats, Floats]]

sys.path.append(str(Path(__file__).parents[1] / "test"))  # for its simulated systems
torch.set_num_threads(1)
threadpool_limits(1)
warnings.filterwarnings("ignore", "These commands|A PSRNN|This hse-psr")


def reference(name: str) -> Any:
    """`yardstick`, `real_sets` or `state_sets`, from the folder `tools` beside the data."""
    tools = DATA.parent / "tools"
    if not (tools / f"{name}.py").exists():
        sys.exit(f"{tools} has no {name}.py; set PSM_DATA as docs/benchmarks.md says")
    sys.path.append(str(tools))
    return import_module(name)


def public_sets(group: str = "array_sets") -> Iterable[tuple[str, Episodes, Episodes]]:
    """Name, training and test episodes: the whole group, or those named in the command."""
    return (
        found
        for found in getattr(reference("real_sets"), group)()
        if found[0] in (sys.argv[1:] or found[:1])
    )


def fit(train: Episodes, **options: Any) -> psm_ros.Model:
    return psm_ros.fit([o for o, _ in train], [a for _, a in train], **options)


def error(model: psm_ros.Model, train: Episodes, test: Episodes) -> float:
    yardstick = reference("yardstick")
    return float(yardstick.score(yardstick.streamed(model, test)[0], train, test))


def coverage(mean: Floats, std: Floats, test: Episodes) -> Floats:
    """The percentage of readings inside their 90% interval, at the first step and at the last."""
    inside = np.abs(mean - reference("yardstick").windows(test)[3]) <= NINETY_PERCENT * std
    return 100 * inside.mean((0, 2))[[0, -1]]


def estimates(model: psm_ros.Model, observations: Floats, actions: Floats) -> Floats:
    """Means and standard deviations, (2, steps, targets)."""
    live, found = model.filter(), []
    for action, observation in zip(actions, observations, strict=True):
        live.update(action, observation)
        found.append(live.estimate())
    return np.swapaxes(found, 0, 1)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def geometric_mean(values: Sequence[Any]) -> Any:
    return np.exp(np.log(values).mean(0))


def header(*titles: str) -> None:
    row(*titles)
    print("|" + "---|" * len(titles))


def row(*cells: Any) -> None:
    """A line of a Markdown table. A list makes one cell."""

    def text(cell: Any) -> str:
        if isinstance(cell, list | np.ndarray):
            return ", ".join(map(text, cell))
        return f"{cell:.3g}" if isinstance(cell, float) else str(cell)

    print("| " + " | ".join(map(text, cells)) + " |", flush=True)
