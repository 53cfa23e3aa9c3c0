"""Fits beyond memory: from a fleet of bags."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from support import bags, joints

from speeds.commands import psm
from speeds.table import Row

BAG_STEPS = 100_000


def scale(model: Path) -> Iterator[Row]:
    """Ten different bags, and copies of them, as a bag takes longer to write than to fit."""
    folder = model.parent
    fleet = [
        bags.write(folder / f"bag-{k}", joints.rows(BAG_STEPS, seed=10 + k)) for k in range(10)
    ]
    fleet += [shutil.copytree(fleet[k % 10], folder / f"bag-{k}") for k in range(10, 100)]
    words = "--spec", folder / "spec.yaml", "-o", folder / "fleet.psm"
    (short, low), (long, high) = (psm("fit", *part, *words) for part in (fleet[:10], fleet))
    yield Row("`psm fit`, ten million steps in 100 bags (s)", long, "one million", short, 10)
    yield Row("The same: peak memory (MB)", high, "one million", low, 0)
    yield Row("The same: peak memory (MB)", high, "the limit", 2000, 1)
    shared, _ = psm("fit", *fleet[:10], *words, "--workers", 2)
    yield Row("One million steps on two workers (s)", shared, "one process", short, 0)
