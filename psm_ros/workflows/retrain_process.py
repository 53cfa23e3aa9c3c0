"""The trainer node's fit, as run by its child process."""

from multiprocessing.connection import Connection

from psm_ros.core.errors import InputError
from psm_ros.core.spec_file import read_spec
from psm_ros.models.model import load
from psm_ros.workflows.retrain import retrain


def main(trainer: Connection) -> None:
    """Replies with each `stage` and `progress`, and last with a `model` and a `message`."""
    folder, bags, spec, model, quick, keep_latest = trainer.recv()
    reported = None

    def progress(stage: str, done: float) -> None:
        nonlocal reported
        if reported != (stage, round(done, 2)):
            reported = stage, round(done, 2)
            trainer.send({"stage": stage, "progress": float(done)})

    try:
        typed = read_spec(spec) if spec else None
        old = load(model) if model else None
        path, text = retrain(folder, bags, typed, old, quick, progress, keep_latest)
        trainer.send({"model": str(path or ""), "message": text})
    except InputError as error:
        trainer.send({"model": "", "message": f"The fit failed: {error}"})
