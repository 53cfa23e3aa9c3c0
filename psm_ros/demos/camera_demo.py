"""`psm camera-demo`: tracks the demo arm by its camera, while things happen to that camera."""

from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw

from psm_ros.core.errors import InputError
from psm_ros.core.files.outputs import Output
from psm_ros.data.frames import samples
from psm_ros.demos.record_demo import Picture, record_demo
from psm_ros.evaluation.scores import Scores
from psm_ros.models.job import Job
from psm_ros.models.model import Model
from psm_ros.runtime.tracking.outputs import tracking_picture
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.sim import arm
from psm_ros.training.settings import Progress
from psm_ros.workflows.evaluate import evaluate
from psm_ros.workflows.fit import fit_bags
from psm_ros.workflows.survey import read_for, survey

SPEC = f"""observations: /{arm.CAMERA_TOPIC}
actions: /{arm.COMMANDS_TOPIC}
targets: /{arm.JOINTS_TOPIC}
"""
TRAINING_S = 120.0
SCENE_S = 3.0
STEPS_AHEAD = 5


def in_other_light(picture: Picture) -> Picture:
    """Dimmer, bluer, and from one side."""
    light = np.linspace(0.4, 0.8, picture.shape[1])[:, None] * [0.85, 1.0, 1.1]
    return (picture * light).astype(np.uint8)


def knocked(picture: Picture) -> Picture:
    return np.roll(picture, (2, -3), (0, 1))


SCENES = {
    "as in training": np.copy,
    "in other light": in_other_light,
    "the lens is covered": np.zeros_like,
    "the camera was knocked": knocked,
}


def camera_demo(folder: Path, job: Job, progress: Progress) -> tuple[Model, Scores]:
    """Fills a new folder with two bags, a spec, a model, its report and an animation."""
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"cannot make the new folder {folder}: {error.strerror}") from error
    progress("Recording", 0.0)
    record_demo(folder / "training", TRAINING_S, 0)
    record_demo(folder / "trial", SCENE_S * len(SCENES), 1, _lens)
    progress("Recording", 1.0)
    (folder / "spec.yaml").write_text(SPEC)
    found = survey([folder / "training"], folder / "spec.yaml")
    model = fit_bags(found, Output(folder / "arm.psm"), job, progress).model
    scores, _ = evaluate(model, [folder / "trial"], folder / "report.html", "The camera demo")
    first, *others = _animation(model, folder / "trial")
    milliseconds = 1000 * model.require_spec().period_s
    first.save(folder / "tracking.gif", append_images=others, duration=milliseconds, loop=0)
    return model, scores


def _scene_at(time_s: float) -> str:
    return list(SCENES)[min(int(time_s / SCENE_S), len(SCENES) - 1)]


def _lens(picture: Picture, time_s: float) -> Picture:
    return SCENES[_scene_at(time_s)](picture)  # type: ignore[operator]


def _animation(model: Model, bag: Path) -> list[PIL.Image.Image]:
    """The node's tracking picture at each step, with the estimated angles written on it."""
    tracker = Tracker(model)
    [recording] = read_for(tracker.spec, [bag])
    images = []
    for sample in samples(recording, tracker.spec):
        for frame in tracker.push(*sample):
            [(camera, last)] = tracker.latest_frames()
            pixels = tracking_picture(tracker, camera, last, tracker.forecast(STEPS_AHEAD))
            angles = zip(arm.JOINTS, *tracker.predictor.estimate(), strict=False)
            lines = [f"{joint} {mean:+.3f} ± {std:.3f} rad" for joint, mean, std in angles]
            caption = _scene_at(frame.stamp_ns / 1e9 - arm.PERIOD_S)
            images.append(PIL.Image.fromarray(pixels))
            PIL.ImageDraw.Draw(images[-1]).text((6, 4), "\n".join([caption, *lines]), font_size=12)
    return images
