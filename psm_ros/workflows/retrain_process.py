"""The trainer's fit, as a process that reports in lines of JSON on standard output."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from psm_ros.core.errors import InputError
from psm_ros.core.processes.signals import unwind_on_signals
from psm_ros.core.spec_file import read_spec
from psm_ros.models.model import load
from psm_ros.runtime.recording.training_folder import TrainingFolder
from psm_ros.workflows.retrain import retrain

NICENESS = 10  # the recorder and the filter come first


def main(
    folder: str, bags: list[str], spec: str, model: str, quick: bool, keep_latest: bool
) -> None:
    def say(**news: Any) -> None:
        print(json.dumps(news), flush=True)

    last = None

    def progress(stage: str, done: float) -> None:
        nonlocal last
        if last != (last := (stage, round(done, 2))):
            say(stage=stage, progress=done)

    try:
        typed, old = read_spec(Path(spec)) if spec else None, load(model) if model else None
        path, text = retrain(
            TrainingFolder(Path(folder)),
            list(map(Path, bags)),
            typed,
            old,
            quick,
            progress,
            keep_latest,
        )
        say(model=str(path or ""), message=text)
    except InputError as error:
        say(model="", message=f"The fit failed: {error}")


if __name__ == "__main__":
    os.nice(NICENESS)
    unwind_on_signals()
    main(**json.load(sys.stdin))
