"""A file whose arrays do not fit together, or fit other windows, is refused before it runs."""

from pathlib import Path

import numpy as np
import pytest
from support import kinds

import psm_ros
from psm_ros import InputError
from psm_ros.core.files.model_file import read_model_file, write_model_file
from psm_ros.models import layout_check

STORED = sorted(Path(__file__).parents[1].glob("**/stored/*.psm"))


def narrowed(arrays):
    for name, array in arrays.items():
        for axis in np.flatnonzero(array.shape):
            yield name, arrays | {name: np.delete(array, 0, axis)}


def require_refusals(path, monkeypatch, load):
    arrays, description = read_model_file(path)
    load(path)
    for name, damaged in narrowed(arrays):
        for module in ("models.model", "control.rpsp.policy"):
            monkeypatch.setattr(
                f"psm_ros.{module}.read_model_file", lambda _, d=damaged: (d, description)
            )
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


@pytest.mark.parametrize("name", layout_check.CONSTANTS)
def test_a_model_is_not_run_with_other_constants_than_its_own(rover_model, monkeypatch, name):
    monkeypatch.setitem(layout_check.CONSTANTS, name, layout_check.CONSTANTS[name] + 1)
    for path in (rover_model, STORED[-1]):
        with pytest.raises(InputError, match=f"its '{name}' is"):
            psm_ros.load(path)


def test_an_older_file_gets_cautious_rates_and_keeps_them_when_saved(base_model, tmp_path):
    arrays, description = read_model_file(base_model)
    del description["layout"]
    description["cautions"] = ["These commands varied too little: /cmd_vel/angular.z. Record."]
    write_model_file(tmp_path / "old.psm", arrays, description)
    old, new = psm_ros.load(tmp_path / "old.psm"), psm_ros.load(base_model)
    assert old.coverage.learned.tolist() == [True, False]
    shares = old.coverage.action_change / new.coverage.action_change
    assert ((shares > 0.3) & (shares < 1.15)).all()
    old.save(tmp_path / "old.psm")
    np.testing.assert_equal(psm_ros.load(tmp_path / "old.psm").coverage, old.coverage)
