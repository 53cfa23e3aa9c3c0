"""Commands of another sort than in training: square waves after smooth ones, and faster driving."""

import json
import subprocess
import sys
import tempfile

from harness import DATA, coverage, fit, header, reference, row
from memory_systems import square_waves


def sudden_commands() -> None:
    yardstick = reference("yardstick")
    header("System", "Error ÷ ARX", "Inside the 90% interval at step 1 (%)", "At step 10 (%)")
    for name in ("payload", "flexible", "cargo", "wind"):
        train, test = square_waves(name, 0)
        arx = yardstick.score(yardstick.arx(train, test), train, test)
        mean, std = yardstick.streamed(fit(train), test)
        row(name, yardstick.score(mean, train, test) / arx, *coverage(mean, std, test).round())


def faster_driving() -> None:
    car = DATA / "rc-car"
    fitting = "fit", car / "slow.bag", "--spec", car / "bags.yaml", "-o", "m.psm"
    with tempfile.TemporaryDirectory() as folder:
        for words in (fitting, ("eval", "m.psm", car / "fast.bag", "--json")):
            command = [sys.executable, "-m", "psm_ros", *words]
            output = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
    errors = json.loads(output)["error"]
    header("Bags", "psm_ros", "Linear", "Hold last value")
    row("rc-car, slow to fast", *(errors[name] for name in ("model", "linear", "hold")))


if __name__ == "__main__":
    faster_driving()
    print()
    sudden_commands()
