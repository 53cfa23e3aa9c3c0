"""A file whose arrays and sizes do not fit together is refused before it runs."""

from pathlib import Path

import numpy as np
import pytest
from support import kinds

import psm_ros
from psm_ros import InputError
from psm_ros.core.files.migrations import estimated_coverage
from psm_ros.core.files.model_file import read_model_file, write_model_file

STORED = sorted(Path(__file__).parents[1].glob("**/stored/*.psm"))
READER = "psm_ros.models.learned.read_model_file"


def narrowed(arrays):
    for name, array in arrays.items():
        for axis in np.flatnonzero(array.shape):
            yield name, arrays | {name: np.delete(array, 0, axis)}


def require_refusals(path, monkeypatch, load):
    arrays, description = read_model_file(path)
    load(path)
    for name, damaged in narrowed(arrays):
        monkeypatch.setattr(READER, lambda _, d=damaged: (d, description))
        with pytest.raises(InputError, match="cannot open"):
            load(path)
            pytest.fail(f"it opened with a narrow {name}")


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_every_axis_of_a_released_format_is_checked(path, monkeypatch):
    load = psm_ros.load_policy if "control" in path.parts else psm_ros.load
    require_refusals(path, monkeypatch, load)


@pytest.mark.filterwarnings("ignore:A PSRNN", "ignore:This hse-psr")
@pytest.mark.parametrize("case", [case for case in kinds.CASES if case != "own"])
@pytest.mark.parametrize("commanded", [True, False])
def test_every_axis_of_a_new_model_is_checked(case, commanded, tmp_path, monkeypatch):
    observations, actions = kinds.data(case, 400, 0)
    kind, targets = case.removeprefix("discrete "), observations[:, 1:] ** 2
    options = {"targets": targets} if commanded else {}
    model = psm_ros.fit(observations, actions if commanded else None, kind, quick=True, **options)
    model.save(tmp_path / "m.psm")
    require_refusals(tmp_path / "m.psm", monkeypatch, psm_ros.load)


def test_the_message_names_the_array_under_a_valid_checksum(rover_model, tmp_path):
    arrays, description = read_model_file(rover_model)
    arrays["head.linear.weights"] = arrays["head.linear.weights"][:, :-1]
    write_model_file(tmp_path / "m.psm", arrays, description)
    with pytest.raises(InputError, match=r"'head\.linear\.weights' has shape"):
        psm_ros.load(tmp_path / "m.psm")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("window", value) for value in (19, 21, 0, 10**9, 20.0, "20")),
        *(("head.narx.lags", value) for value in (2, 20, 0)),
        *(("units.glitch_steps", value) for value in (0, 21)),
        ("horizon", 11),
        ("belief", 3),
    ],
)
def test_a_size_that_does_not_fit_the_arrays_is_refused(rover_model, tmp_path, name, value):
    arrays, description = read_model_file(rover_model)
    description["layout"][name] = value
    write_model_file(tmp_path / "m.psm", arrays, description)
    with pytest.raises(InputError, match="cannot open"):
        psm_ros.load(tmp_path / "m.psm")


def test_an_older_file_gets_cautious_rates(base_model):
    caution = "These commands varied too little: /cmd_vel/angular.z. Record."
    model = psm_ros.load(base_model)
    found = estimated_coverage(read_model_file(base_model)[0], [caution], model.spec.action_names)
    assert found["learned"].tolist() == [True, False]
    shares = found["action_change"] / model.coverage.action_change
    assert ((shares > 0.3) & (shares < 1.15)).all()
    np.testing.assert_allclose(found["reading_high"], model.coverage.reading_high)


def test_an_older_file_is_saved_whole(tmp_path):
    path = Path(__file__).with_name("stored") / "0.3.0" / "camera.psm"
    psm_ros.load(path).save(tmp_path / "m.psm")
    np.testing.assert_equal(read_model_file(tmp_path / "m.psm")[0], read_model_file(path)[0])
    assert psm_ros.load(tmp_path / "m.psm").spec == psm_ros.load(path).spec
