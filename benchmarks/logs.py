"""The time and memory of `psm inspect` and `psm fit --quick` on long and on wide CSV logs."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv
from harness import header, row
from scipy.signal import lfilter
from speeds.commands import psm

SHAPES = (1_000_000, 22, 4), (4_000_000, 22, 4), (20_000, 490, 9)  # rows, readings and commands


def write(path: Path, rows: int, readings: int, commands: int) -> None:
    random = np.random.default_rng(1)
    actions = np.repeat(random.uniform(-1, 1, (rows // 40, commands)), 40, 0)
    columns = {"time": np.arange(rows) / 100}
    for k in range(readings):
        drive = np.tanh(actions @ random.normal(size=commands))
        lagged = lfilter([0, 0.1], [1, 0.3 * k / readings - 0.9], drive)
        columns[f"sensor_{k}"] = lagged + random.normal(0, 0.02, rows)
    columns |= {f"cmd_{k}": action for k, action in enumerate(actions.T)}
    pyarrow.csv.write_csv(pyarrow.table({n: x.round(6) for n, x in columns.items()}), path)


def main() -> None:
    header("Rows", "Columns", "File (MB)", "`inspect` (s)", "MB", "`fit --quick` (s)", "MB")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        for rows, readings, commands in SHAPES:
            write(log, rows, readings, commands)
            runs = psm("inspect", log), psm("fit", log, "--quick", "-o", log.with_name("m.psm"))
            figures = (round(figure) for run in runs for figure in run)
            row(rows, 1 + readings + commands, round(log.stat().st_size / 1e6), *figures)


if __name__ == "__main__":
    main()
