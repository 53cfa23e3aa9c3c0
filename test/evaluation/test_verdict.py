"""Scores that can be acted on."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.cli import psm
from support.logs import TIME, motor, write_csv

import psm_ros
from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode
from psm_ros.training.splits import hold_out


def arrays(seed, steps=2000):
    command, speed = motor(seed, steps)
    noise = np.random.default_rng(seed + 9).normal(size=steps)
    return pd.DataFrame({"speed": speed, "hum": noise})[1:], pd.DataFrame({"cmd": command[:-1]})


@pytest.fixture(scope="module")
def model():
    return psm_ros.fit(*arrays(0), quick=True)


def texts(figures):
    return " ".join(finding["text"] for finding in figures["verdict"])


def test_noise_is_named_and_does_not_decide_the_verdict(model):
    figures = psm_ros.evaluate(model, *arrays(1))
    speed, hum = figures["readings"].values()
    assert (speed["predictable"], hum["predictable"]) == (True, False)
    assert speed["rms_error"]["model"] == pytest.approx(0.01, rel=0.2)
    assert hum["rms_error"]["hold"] == pytest.approx(2**0.5, rel=0.05)
    assert "can predict: hum." in texts(figures)
    assert not figures["cautions"]


@pytest.mark.parametrize("rows", [[300], [300, 900, 1500], [300, 301, 302, 303, 304]])
def test_wild_values_change_neither_the_model_nor_the_verdict(model, rows):
    def spoilt(seed):
        readings, commands = arrays(seed)
        readings.iloc[rows, 0] = -143.6 / np.arange(1, len(rows) + 1)
        return readings, commands

    other = psm_ros.fit(*spoilt(0), quick=True)
    np.testing.assert_allclose(other.weights.units.scale, model.weights.units.scale, rtol=0.01)
    clean, found = psm_ros.evaluate(model, *arrays(1)), psm_ros.evaluate(other, *spoilt(1))
    assert found["wild_values"] == len(rows)
    assert found["readings"]["speed"]["rms_error"] == pytest.approx(
        clean["readings"]["speed"]["rms_error"], rel=0.05
    )
    assert [finding["good"] for finding in found["verdict"]] == [True] * len(clean["verdict"])


def test_a_target_is_judged_beside_a_linear_estimate_and_its_sensor():
    def noisy(seed):
        readings, commands = arrays(seed)
        return (
            readings + [[0.1, 0]] * readings[["hum"]].to_numpy()[::-1],
            commands,
            readings["speed"],
        )

    *data, truth = noisy(0)
    model = psm_ros.fit(*data, targets=truth.rename("true"), quick=True)
    *data, truth = noisy(1)
    figures = psm_ros.evaluate(model, *data, targets=truth.rename("true"))
    found = figures["targets"]["true"]
    assert (found["sensor"], found["sensor_rms_error"]) == ("speed", pytest.approx(0.1, rel=0.1))
    assert found["linear_rms_error"] == pytest.approx(0.01, rel=0.3)
    assert "of a linear estimate" in texts(figures)
    wrong = psm_ros.evaluate(model, *data, targets=-truth.rename("true"))
    assert any("true" in caution for caution in wrong["cautions"])


@pytest.mark.parametrize("horizon", [10, 40])
def test_the_held_out_part_moves_though_the_robot_ends_parked(horizon):
    speed = motor(0, 1200)[1][:, None] * (np.arange(1200) < 900)[:, None]
    _, held_out = hold_out(Corpus.of([Episode(speed, speed)]), horizon, 0.05)
    scored = np.concatenate([episode.observations[20:] for episode in held_out])
    assert scored.std() > 0.6 * speed.std()


def test_a_motion_that_happens_once_stays_in_training():
    speeds = np.column_stack(
        [motor(0, 1200)[1], motor(1, 1200)[1] * (abs(np.arange(1200) - 700) < 15)]
    )
    training, _ = hold_out(Corpus.of([Episode(speeds, speeds)]), 10, 0.05)
    kept = sum(np.count_nonzero(episode.observations[:, 1]) for episode in training.load())
    assert kept > 20


def test_the_verdict_says_when_the_scored_robot_moves_less(model):
    readings, commands = arrays(1)
    figures = psm_ros.evaluate(model, readings * [0.2, 1], commands * 0.2)
    assert figures["motion"] == pytest.approx(0.2, rel=0.3)
    assert "does not have the motion" in figures["cautions"][-1]


def test_the_advice_names_thin_and_missing_ranges():
    readings, commands = arrays(0)
    gapped = psm_ros.fit(readings, commands.where(abs(commands) > 0.5, 1.0), quick=True)
    _, thin, beyond = psm_ros.evaluate(gapped, readings, 2 * commands)["advice"]
    assert thin.startswith("Record more of these commands: cmd from -0.")
    assert "outside the trained range of cmd" in beyond


def test_more_data_is_advised_only_where_it_would_help(model):
    commands = np.column_stack([motor(seed, 600)[0] for seed in (3, 4)])
    speed = lfilter([0.25], [1, -0.75], commands.prod(1))
    short = psm_ros.fit(speed[:, None], commands, quick=True)
    assert short.reference.half_data_error > 1.1 > model.reference.half_data_error
    assert "would help little" in psm_ros.evaluate(model, *arrays(1))["advice"][0]


def test_info_shows_what_a_model_holds(tmp_path):
    command, speed = motor()
    log = write_csv(tmp_path / "a.csv", time=TIME, cmd=command, **{"speed [m/s]": speed})
    scores = json.loads(psm("fit", log, "-o", tmp_path / "m.psm", "--quick", "--json").stdout)
    done = psm("info", tmp_path / "m.psm", "--json")
    info = json.loads(done.stdout)
    assert (info["scores"], info["release"], info["period_s"]) == (
        scores,
        psm_ros.__version__,
        0.05,
    )
    assert [channel["unit"] for channel in info["channels"]] == ["m/s", ""]
    assert info["channels"][1]["range"] == pytest.approx([command.min(), command.max()], abs=0.1)
    assert "/commands/cmd" in done.stderr
