"""Cameras through the `psm` command. Usage: python benchmarks/cameras.py [WORK [SEED...]]."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from harness import DATA, header, reference, row, timed

import psm_ros
from psm_ros.demos import camera_demo
from psm_ros.demos.record_demo import record_demo
from psm_ros.models.cameras.stream import Stream, with_codes

CAMERA = "/camera/image/compressed"
SEEDS = list(map(int, sys.argv[2:])) or range(3)
LIGHTS = "same", "dim", "busy"
LOOKS = (  # by seed: BGR colours and radii
    {},
    {"colour": (60, 200, 230), "radius": 9, "table_seed": 1},
    {"colour": (120, 130, 30), "radius": 4, "table_seed": 2},
)


def command(*words: Any) -> list[str]:
    return [sys.executable, "-m", "psm_ros", *map(str, words)]


def psm(*words: Any) -> str:
    return subprocess.check_output(command(*words), text=True, stderr=subprocess.DEVNULL)


def fit(folder: Path, spec: str, train: list[Path], seed: int) -> float:
    """Writes `m.psm`, and gives the time that it took."""
    (folder / "spec.yaml").write_text(spec)
    options = ["--spec", folder / "spec.yaml"] * bool(spec)
    return timed(psm, "fit", *train, "--seed", seed, "-o", folder / "m.psm", *options)[1]


def scores(folder: Path, *test: Path) -> Any:
    return json.loads(psm("eval", folder / "m.psm", *test, "--json"))


def estimates(folder: Path, test: Path) -> tuple[list[float], list[int]]:
    """The RMS errors of the targets, and the percentages inside their 90% intervals."""
    found = scores(folder, test)["targets"].values()
    return [x["rms_error"] for x in found], [round(100 * x["coverage"]) for x in found]


def followed(model: psm_ros.Model, episode: Any, output: Callable[[Any], Any]) -> np.ndarray:
    encoded = with_codes(episode, model.spec, model.cameras)
    live, found = model.filter(), []
    for action, observation in zip(
        np.nan_to_num(encoded.actions), encoded.observations, strict=True
    ):
        live.update(action, observation)
        found.append(output(live))
    return np.array(found)


def puck(folder: Path) -> None:
    tool = reference("puck_bags")
    header("Puck", *(f"`{name}` (mm)" for name in LIGHTS), "Inside the 90% interval (%)", "Fit (s)")
    for seed in SEEDS:
        tool.write_all(bags := folder / str(seed), 10 * seed, **LOOKS[seed])
        seconds = fit(folder, tool.SPEC, [bags / "train"], seed)
        errors, inside = zip(*(estimates(folder, bags / name) for name in LIGHTS), strict=True)
        sizes = 1000 * np.sqrt(np.square(errors).mean(1))
        row(f"look {seed}", *sizes, np.mean(inside, 1).round().tolist(), seconds)
        if not seed:
            (folder / "m.psm").rename(folder / "first.psm")
        seconds = fit(folder, tool.SPEC.split("targets")[0], [bags / "train"], seed)
        row(f"look {seed}, no targets", *read_out(folder, bags), "", seconds)
    if 0 in SEEDS:
        print()
        unfamiliar(psm_ros.load(folder / "first.psm"), folder / "0" / "same", "puck")


def read_out(folder: Path, bags: Path) -> Iterator[float]:
    """The errors of a linear map from the belief's mean, which is fitted on the training bag."""
    model = psm_ros.load(folder / "m.psm")
    size = model.weights.filter.size
    weights = None
    for name in ("train", *LIGHTS):
        [episode] = psm_ros.read(bags / name, spec=bags / "spec.yaml").episodes
        means = followed(model, episode, lambda live: np.append(live.belief[:size], 1))[20:]
        if weights is None:
            weights = np.linalg.lstsq(means, episode.targets[20:])[0]
        else:
            yield 1000 * np.sqrt(np.square(means @ weights - episode.targets[20:]).mean())


def unfamiliar(model: psm_ros.Model, bag: Path, title: str) -> None:
    """Each fault lasts 50 frames, in every 150."""
    [episode] = psm_ros.read(bag, spec=model.spec).episodes
    [(topic, clean)] = episode.pictures.items()
    random = np.random.default_rng(0)
    room = cv2.VideoCapture(str(DATA / "g1" / "episode_01.mp4")).read()[1][..., ::-1]
    table = next(reference("puck_bags").frames(2, 0, table_seed=7))[2][..., ::-1]
    room, table = (
        cv2.resize(x, clean[0].shape[::-1], None, 0, 0, cv2.INTER_AREA) for x in (room, table)
    )
    faults = {
        "a covered lens": lambda now, before: random.normal([60, 30, 25], 2, now.shape),
        "9% of the light": lambda now, before: random.normal(0.09 * now, 1),
        "4 times the light": lambda now, before: 4.0 * now,
        "a frozen stream": lambda now, before: before,
        "another room": lambda now, before: random.normal(room, 1),
        "another table": lambda now, before: random.normal(table, 1),
    }
    is_off = np.arange(len(clean)) % 150 >= 100
    header(
        f"Fault, {title}", "Recognised (% of frames)", "Otherwise (%)", "Inside the interval (%)"
    )
    for name, fault in faults.items():
        pictures = clean.copy()
        for t in np.flatnonzero(is_off):
            pixels = fault(pictures[t].pixels, pictures[t - 1].pixels).clip(0, 255).astype(np.uint8)
            pictures[t] = type(clean[t])(pixels, False, clean[t].aspect)
        stream = Stream(topic, model.cameras[topic])
        flagged = 100.0 * np.array([bool((stream.read([x]), stream.fault)[1]) for x in pictures])
        found = followed(
            model, episode._replace(pictures={topic: pictures}), lambda x: x.estimate()
        )
        inside = abs(found[:, 0] - episode.targets) < 1.645 * found[:, 1]
        row(name, flagged[is_off].mean(), flagged[~is_off].mean(), 100 * inside[is_off].mean())


def arm(folder: Path) -> None:
    record_demo(folder / "train", 120, 0)
    scenes = [name for name in camera_demo.SCENES if "covered" not in name]
    for name in scenes:
        record_demo(folder / name, 120, 11, lambda x, _, name=name: camera_demo.SCENES[name](x))
    header("Arm", "Angles (rad)", "Velocities (rad/s)", "Inside the 90% interval (%)", "Fit (s)")
    for seed in SEEDS:
        seconds = fit(folder, camera_demo.SPEC, [folder / "train"], seed)
        for name in scenes:
            errors, inside = estimates(folder, folder / name)
            row(f"seed {seed}, {name}", errors[:2], errors[2:], inside, seconds)
    print()
    unfamiliar(psm_ros.load(folder / "m.psm"), folder / scenes[0], "arm")


def g1(folder: Path) -> None:
    tool = DATA.parent / "tools" / "g1_bags.py"
    subprocess.check_call([sys.executable, tool, DATA / "g1", folder / "g1"])
    bags = sorted((folder / "g1").iterdir())
    train = [bag for bag in bags if int(bag.name.removeprefix("episode_")) < 30]
    specs = {"with": "", "without": "observations: /joint_states\nactions: /joint_commands"}
    header("G1", "psm_ros", "Linear", "Hold last value", "Fit (s)")
    for seed in SEEDS:
        for name, spec in specs.items():
            seconds = fit(folder, spec, train, seed)
            found = scores(folder, *bags[len(train) :])
            rows = {f"joints, {name} the camera": found["error"]}
            rows |= {} if spec else {"frames": found["channels"][CAMERA]}
            for what, errors in rows.items():
                row(f"seed {seed}, {what}", *map(errors.get, ("model", "linear", "hold")), seconds)


def cost(folder: Path) -> None:
    """Five minutes of the puck, enlarged to 640×480, and then twelve copies of that."""
    tool = reference("puck_bags")
    (folder / "spec.yaml").write_text(tool.SPEC)
    bags = [folder / f"bag_{index}" for index in range(12)]
    tool.write(bags[0], ((*x, cv2.resize(y, (640, 480))) for *x, y in tool.frames(7500, 5)))
    for bag in bags[1:]:
        shutil.copytree(bags[0], bag)
    header("Video", "Fit (s)", "Memory (MB)")
    for name, count in (("five minutes", 1), ("an hour", 12)):
        words = "fit", *bags[:count], "--spec", folder / "spec.yaml", "-o", folder / "m.psm"
        child = subprocess.Popen(command(*words), stdout=subprocess.DEVNULL)
        (_, status, usage), seconds = timed(os.wait4, child.pid, 0)
        assert not status
        row(name, round(seconds), usage.ru_maxrss // 1000)


if __name__ == "__main__":
    works = {work.__name__: work for work in (puck, arm, g1, cost)}
    for name in sys.argv[1:2] or works:
        with tempfile.TemporaryDirectory() as scratch:
            works[name](Path(scratch))
        print()
