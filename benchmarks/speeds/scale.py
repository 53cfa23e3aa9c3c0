"""Fits beyond memory: from a fleet of bags."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from support import bags, joints

from speeds.commands import psm
from speeds.table import Row

BAG_STEPS = 100_000


def _fleet(folder: Path, count: int) -> list[Path]:
    """Ten different bags, and copies of them, as a bag takes longer to write than to fit."""
    fleet = [folder / f"bag-{k}" for k in range(count)]
    for k, bag in enumerate(fleet):
        if k < 10 and not bag.exists():
            bags.write(bag, joints.rows(BAG_STEPS, seed=10 + k))
        elif not bag.exists():
            shutil.copytree(fleet[k % 10], bag)
    return fleet


def _fit(folder: Path, count: int, *words: object) -> tuple[float, float]:
    options = "--spec", folder / "spec.yaml", "-o", folder / "fleet.psm"
    return psm("fit", *_fleet(folder, count), *options, *words)


def scale(model: Path) -> Iterator[Row]:
    (short, low), (long, high) = (_fit(model.parent, count) for count in (10, 30))
    yield Row("`psm fit`, three million steps in 30 bags (s)", long, "one million", short)
    yield Row("The same: peak memory (MB)", high, "one million", low)


def workers(model: Path) -> Iterator[Row]:
    alone, shared = (_fit(model.parent, 10, "--workers", count)[0] for count in (0, 2))
    yield Row("One million steps on two workers (s)", shared, "one process", alone)
