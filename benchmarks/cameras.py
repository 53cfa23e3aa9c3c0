"""Cameras through the `psm` command: the G1's frames and joints, and an arm seen only by camera."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import DATA, header, row, timed
from support.arm import record

CAMERA = "/camera/image/compressed"
SEEDS = range(3)


def psm(*words: Any) -> str:
    command = [sys.executable, "-m", "psm_ros", *map(str, words)]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def fitted(folder: Path, spec: str, train: list[Path], test: list[Path], seed: int) -> Any:
    """The scores on `test`, and the time of the fit."""
    (folder / "spec.yaml").write_text(spec)
    options = [
        "--seed",
        seed,
        "-o",
        folder / "m.psm",
        *["--spec", folder / "spec.yaml"] * bool(spec),
    ]
    _, seconds = timed(psm, "fit", *train, *options)
    return json.loads(psm("eval", folder / "m.psm", *test, "--json")) | {"seconds": seconds}


def g1(folder: Path) -> None:
    tool = DATA.parent / "tools" / "g1_bags.py"
    subprocess.check_call([sys.executable, tool, DATA / "g1", folder / "g1"])
    bags = sorted((folder / "g1").iterdir())
    train = [bag for bag in bags if int(bag.name.removeprefix("episode_")) < 30]
    specs = "", "observations: /joint_states\nactions: /joint_commands"
    seeing, blind = (
        [fitted(folder, s, train, bags[len(train) :], k) for k in SEEDS] for s in specs
    )
    header("G1", "psm_ros", "Linear", "Hold last value", "Fit (s)")
    for name, runs, errors in (
        ("frames", seeing, [run["channels"][CAMERA] for run in seeing]),
        ("joints, with the camera", seeing, [run["error"] for run in seeing]),
        ("joints, without", blind, [run["error"] for run in blind]),
    ):
        slowest = max(run["seconds"] for run in runs)
        row(name, [e["model"] for e in errors], errors[0]["linear"], errors[0]["hold"], slowest)


def arm(folder: Path) -> None:
    for name, seed in (("train", 0), ("test", 11)):
        psm("record-demo", folder / name, "--seed", seed)
    spec = f"observations: {CAMERA}\ntargets: /joint_states\n"
    header("RMS error", "Angles (rad)", "Velocities (rad/s)", "Inside the 90% interval (%)")
    for name, text in (("camera", spec), ("camera and commands", f"{spec}actions: joint_commands")):
        found = fitted(folder, text, [folder / "train"], [folder / "test"], 0)["targets"].values()
        errors = [target["rms_error"] for target in found]
        row(name, errors[:2], errors[2:], [round(100 * target["coverage"]) for target in found])
    spread = record(6000, 11)[2].std(0)
    row("guessing the mean", spread[:2], spread[2:], "")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("g1", "arm"):
        with tempfile.TemporaryDirectory() as scratch:
            {"g1": g1, "arm": arm}[name](Path(scratch))
        print()
