"""`psm export`, with its graph under onnxruntime beside the live filter."""

import json

import numpy as np
import onnxruntime
import pytest
from support import kinds
from support.cli import psm
from support.pure import camera_run, errors_beside_live, spoiled
from support.ros import ROOT

import psm_ros
from psm_ros.sim.tasks import make_task

pytestmark = pytest.mark.slow


def exported(path, folder):
    psm("export", path, "-o", output := folder / "robot.onnx")
    assert str(ROOT).encode() not in output.read_bytes()
    session = onnxruntime.InferenceSession(output)
    names = [one.name for one in session.get_inputs()]
    return session, lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))


@pytest.mark.parametrize(
    ("case", "steps"),
    [
        ("rff-psr", 10_000),
        *((k, 300) for k in kinds.CASES if k not in ("rff-psr", "hse-psr", "own")),
    ],
)
def test_it_agrees_with_the_live_filter_through_gaps_and_glitches(case, steps, tmp_path):
    (model := kinds.fitted(case)).save(path := tmp_path / "robot.psm")
    session, step = exported(path, tmp_path)
    names = [[one.name for one in part] for part in (session.get_inputs(), session.get_outputs())]
    assert names[0] == ["state", "action", "observation", "next_actions"]
    assert names[1] == ["next_state", "mean", "std", "estimate", "estimate_std"]
    observations, actions = kinds.data(case, steps, 1)
    observations = spoiled(observations.astype(float))
    assert errors_beside_live(model, step, actions.astype(float), observations).max() < 1e-3


def test_cameras_take_images_and_the_metadata_names_every_column(camera_model, tmp_path):
    session, step = exported(camera_model, tmp_path)
    model, *run = camera_run(camera_model, tmp_path)
    assert errors_beside_live(model, step, *run).max() < 1e-3
    metadata = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert metadata["observation_names"] == model.observation_names
    assert (metadata["period_s"], metadata["action_units"]) == (0.05, ["m/s", "rad/s"])
    assert metadata["cameras"] == ["/camera/image/compressed", "/depth"]


def test_a_model_without_commands(tmp_path):
    observations = kinds.data("rff-psr", 900, 0)[0]
    (model := psm_ros.fit(observations, quick=True)).save(path := tmp_path / "robot.psm")
    step = exported(path, tmp_path)[1]
    assert errors_beside_live(model, step, np.zeros((200, 0)), observations[:200]).max() < 1e-3


def test_a_policy_balances_under_onnxruntime(tmp_path):
    path = ROOT / "test/control/rpsp/stored/format-2.psm"
    session, step = exported(path, tmp_path)
    live, task = psm_ros.load_policy(path).filter(), make_task("cartpole")
    state, action = np.zeros(session.get_inputs()[0].shape), np.full(1, np.nan)
    observation = task.reset(seed=3)[0]
    for _ in range(200):
        live.update(action, observation)
        state, action = step(state, action, observation)
        assert action == pytest.approx(live.act(), abs=1e-3)
        observation, _, fallen, *_ = task.step(action)
        assert not fallen


def test_what_cannot_be_exported_is_refused_by_name_and_nothing_is_lost(rover_model, tmp_path):
    for case, name in (("hse-psr", "hse-psr"), ("own", "own:Leaky")):
        kinds.fitted(case).save(path := tmp_path / "m.psm")
        refusal = psm("export", path, "-o", tmp_path / "m.onnx", status=2).stderr
        assert f"kind {name} cannot be exported" in refusal
    assert "would be lost" in psm("export", rover_model, "-o", path, status=2).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["m.psm"]
