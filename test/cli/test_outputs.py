"""No file is replaced that the user did not name as that output, and never an input."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from support.cli import COMMAND, psm

import psm_ros
from psm_ros import InputError
from psm_ros.core.files.model_file import MODEL_FILE
from psm_ros.core.files.outputs import choose_output
from psm_ros.runtime.recording.training_folder import TrainingFolder


@pytest.fixture
def here(tmp_path, monkeypatch, rover_bag, rover_model):
    monkeypatch.chdir(tmp_path)
    shutil.copy(rover_bag / "bag.mcap", "run1.mcap")
    shutil.copy(rover_model, "robot.psm")
    shutil.copy(rover_model, "MODEL")
    for name in ("LOG001.CSV", "notes.txt", "index.html", "policy.psm"):
        (tmp_path / name).write_text("<!doctype html>time,x\n0,1\n")
    (tmp_path / "link.psm").symlink_to("LOG001.CSV")
    os.mkfifo("pipe")
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit LOG001.CSV -o LOG001.CSV", "is an input"),
        ("fit LOG001.CSV -o link.psm", "is an input"),
        ("fit run1.mcap -o notes.txt", "is not a model file"),
        ("fit run1.mcap -o pipe", "is not a model file"),
        ("fit run1.mcap", "robot.psm already exists. Name the output: robot-2.psm keeps it"),
        ("eval MODEL run1.mcap --report MODEL", "is an input"),
        ("eval MODEL run1.mcap --report notes.txt", "is not a psm_ros report"),
        ("eval MODEL run1.mcap --report index.html", "is not a psm_ros report"),
        ("clone-policy run1.mcap -o robot.psm", "is not a policy file"),
        ("clone-policy run1.mcap", "policy.psm already exists"),
        ("train-policy cartpole", "policy.psm already exists"),
    ],
)
def test_nothing_is_lost(here, command, cause):
    before = contents(here)
    assert cause in psm(*command.split(), status=2).stderr
    assert contents(here) == before


def test_a_named_output_replaces_its_own_sort(here):
    before = (here / "MODEL").read_bytes()
    psm("fit", "run1.mcap", "-o", "MODEL", "--quick", "--seed", 1)
    assert (here / "MODEL").read_bytes() != before
    for _ in range(2):
        psm("eval", "MODEL", "run1.mcap", "--report", "report")
    with pytest.raises(InputError, match="would be lost"):
        psm_ros.load("MODEL").save("notes.txt")


def test_a_default_name_that_is_taken_during_the_work_is_not_replaced(here):
    output = choose_output(None, "new.psm", MODEL_FILE)
    (here / "new.psm").touch()
    assert output.destination().name == "new-2.psm"


def test_a_learning_curve_replaces_nothing(here):
    (here / "p.curve.png").write_text("mine")
    assert "p.curve-2.png" in psm("train-policy", "cartpole", "--steps", 1500, "-o", "p.psm").stdout
    assert (here / "p.curve.png").read_text() == "mine"


def test_the_trainer_replaces_only_its_own_copy_of_a_model(tmp_path):
    folder = TrainingFolder(tmp_path)
    for content in (b"first", b"second"):
        (model := folder.new_model()).write_bytes(content)
        assert folder.make_latest(model) and folder.latest.read_bytes() == content
    folder.latest.write_bytes(b"mine")
    assert not folder.make_latest(model) and folder.latest.read_bytes() == b"mine"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM])
def test_a_signal_leaves_no_scratch_folder(tmp_path, number):
    words = ["env", "--default-signal", *COMMAND, "record-demo", "bag", "--seconds", "3000"]
    with subprocess.Popen(words, cwd=tmp_path) as process:
        while not any(tmp_path.glob(".psm-*/bag")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert not any(tmp_path.iterdir())
