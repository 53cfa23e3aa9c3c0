"""Reading bags, and the `psm` command, on small and large inputs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import DATA
from rosbags.highlevel import AnyReader
from support import bags, joints

from psm_ros.data.bags.definitions import standard_types
from psm_ros.data.frames import all_episodes
from psm_ros.workflows.survey import read_for, survey
from speeds.table import Row, least_s

PUBLIC = "turtlebot3", "gazebo-rover", "clearpath-ros1/husky.bag", "clearpath-ros1/jackal.bag"


def run(*words: Any) -> tuple[float, float]:
    """The seconds and the peak megabytes of a Python process."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, *map(str, words)], stdout=quiet, stderr=quiet
    ) as process:
        status, peak_kb = None, 0
        while status is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak_kb = max(peak_kb, int(lines.split()[0]) if lines else 0)
            time.sleep(0.005)
            status = process.poll()
    assert status == os.EX_OK, words
    return time.perf_counter() - start, peak_kb * 1024 / 1e6


def psm(*words: Any) -> tuple[float, float]:
    return run("-m", "psm_ros", *words)


def reading(model: Path) -> Iterator[Row]:
    folder, rows = model.parent, bags.rover(20_000, 100)
    made = [bags.write(folder / f"rover-{form}", rows, form) for form in ("mcap", "sqlite3")]
    for bag in [*made, *(DATA / name for name in PUBLIC if (DATA / name).exists())]:
        spec = survey([bag]).spec
        topics = {source.topic for source in spec.sources}

        def decode(bag: Path = bag, topics: set[str] = topics) -> None:
            with AnyReader([bag], default_typestore=standard_types()) as reader:
                links = [c for c in reader.connections if "/" + c.topic.lstrip("/") in topics]
                for link, _, data in reader.messages(links):
                    reader.deserialize(data, link.msgtype)

        ours = least_s(lambda bag=bag, spec=spec: all_episodes(read_for(spec, [bag]), spec))
        yield Row(
            f"Read and align {bag.name} (ms)",
            1e3 * ours,
            "rosbags' decoding",
            1e3 * least_s(decode),
        )


def commands(model: Path) -> Iterator[Row]:
    folder = model.parent
    small, large = (
        bags.write(folder / f"joints-{n}", joints.rows(n, seed=n)) for n in (3000, 120_000)
    )
    yield Row("`psm --help` (s)", least_s(lambda: psm("--help")))
    yield Row("`psm inspect`, 3,000 steps (s)", least_s(lambda: psm("inspect", small)))
    fit = "--spec", folder / "spec.yaml", "-o", folder / "again.psm"
    for name, words in {
        "inspect": lambda bag: ["inspect", bag],
        "fit --quick": lambda bag: ["fit", bag, *fit, "--quick"],
        "fit": lambda bag: ["fit", bag, *fit],
        "eval --report": lambda bag: ["eval", model, bag, "--report", folder / "report.html"],
        "replay": lambda bag: ["replay", model, bag, "-o", f"{bag}-replayed"],
    }.items():
        short, long = (psm(*words(bag))[0] for bag in (small, large))
        yield Row(f"`psm {name}`, 120,000 steps (s)", long, "on 3,000", short)
