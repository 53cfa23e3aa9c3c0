"""DataFrames, data sets and evaluation from Python."""

import json

import numpy as np
import pandas as pd
import pytest
from support import stored
from support.cli import psm
from support.logs import TIME, motor, write_csv

import psm_ros
from psm_ros import InputError
from psm_ros.data.frames import samples
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.workflows.survey import read_for

(A, SPEED_A), (B, SPEED_B) = motor(0), motor(1)
READINGS = pd.DataFrame({"left": SPEED_A, "right": SPEED_B})
COMMANDS = pd.DataFrame({"cmd_a": A, "cmd_b": B}).shift(1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("named") / "m.psm"
    psm_ros.fit(READINGS, COMMANDS, quick=True).save(path)
    return psm_ros.load(path)


def test_names_are_kept_and_labels_decide_the_order(model):
    assert (model.observation_names, model.action_names) == ([*READINGS], [*COMMANDS])
    by_place, by_label = model.filter(), model.filter()
    for t in range(30):
        by_place.update(COMMANDS.to_numpy()[t], READINGS.to_numpy()[t])
        by_label.update(COMMANDS.iloc[t, ::-1], READINGS.iloc[t, ::-1].to_dict())
    mean, std = by_place.predict(COMMANDS.to_numpy()[30:40])
    prediction = by_label.predict(COMMANDS.iloc[30:40, ::-1])
    np.testing.assert_array_equal(prediction["right"], (mean[:, 1], std[:, 1]))
    np.testing.assert_array_equal(prediction.to_frame()["std"]["left"], std[:, 0])
    np.testing.assert_allclose(prediction["left"].mean, SPEED_A[30:40], atol=0.05)
    with pytest.raises(InputError, match="Did you mean 'right'"):
        prediction["rihgt"]
    with pytest.raises(InputError, match="no one entry for 'right'"):
        by_label.update(COMMANDS.iloc[0], {"left": 0.0})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"observations": READINGS.assign(mode="fast")}, "'mode' holds"),
        ({"observations": READINGS.set_axis(["x", "x"], axis=1)}, "two observations are named 'x'"),
        ({"observations": [READINGS, READINGS[["left"]]]}, "have 1 channels"),
        ({"observations": READINGS, "spec": {"observations": ["left"]}}, "needs 'period_s'"),
        (
            {"observations": np.eye(3), "spec": {"observations": ["a"]}, "period_s": 1},
            "1 are named",
        ),
        ({"observations": READINGS, "unbounded": ["lefft"]}, "Did you mean 'left'"),
    ],
)
def test_doubtful_tables_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        psm_ros.fit(**given)


def test_with_a_period_a_dataframes_model_scores_a_log(tmp_path):
    model = psm_ros.fit(READINGS, COMMANDS, period_s=0.05, quick=True)
    model.save(tmp_path / "m.psm")
    log = write_csv(tmp_path / "a.csv", time=TIME, cmd_b=B, cmd_a=A, right=SPEED_B, left=SPEED_A)
    printed = json.loads(psm("eval", tmp_path / "m.psm", log, "--json").stdout)
    assert printed == psm_ros.evaluate(model, log)
    from_frames = psm_ros.evaluate(model, READINGS, COMMANDS)
    assert printed["error"] == pytest.approx(from_frames["error"], rel=0.01)


def test_arrays_from_a_bag_give_a_model_that_tracks_its_topics(rover_bag):
    data = psm_ros.read(rover_bag)
    assert [*data.to_frame()] == data.spec.observation_names + data.spec.action_names
    model = psm_ros.fit(data.observations, data.actions, spec=data.spec, quick=True)
    assert model.spec == data.spec
    assert psm_ros.evaluate(psm_ros.fit(data, quick=True), data) == psm_ros.evaluate(
        model, rover_bag
    )
    tracker = Tracker(model)
    rows = samples(read_for(model.spec, [rover_bag])[0], model.spec)
    assert sum(len(list(tracker.push(*row))) for row in rows) == len(data.observations[0])


def test_a_report_of_plain_arrays(tmp_path):
    model = psm_ros.fit(READINGS.to_numpy(), quick=True)
    psm_ros.evaluate(model, READINGS.to_numpy(), report=tmp_path / "r.html")
    assert "observation 1" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("name", ["policy", "camera", "targets", "own"])
def test_info_opens_files_of_the_last_release(name):
    assert "0.3.0" in psm("info", stored.released(name)[0]).stdout
