"""What the columns of a log become, without a spec."""

import numpy as np
import pytest
from support.cli import psm
from support.logs import STEPS, TIME, motor, read, write_csv

from psm_ros.core.spec import Spec

COMMAND, SPEED = motor()
OTHER, OTHER_SPEED = motor(1)
NOISE = np.random.default_rng(0).normal(0, 0.01, STEPS)


@pytest.mark.parametrize(
    ("columns", "commands"),
    [
        ({"thrust": COMMAND, "u": SPEED, "v": OTHER_SPEED}, ["thrust"]),
        ({"u": COMMAND, "y": SPEED}, ["u"]),
        ({"steerCmd": COMMAND, "steering_angle": SPEED, "y": OTHER_SPEED}, ["steerCmd"]),
        ({"goal": COMMAND, "angle": SPEED, "input_volts": 12 + NOISE}, ["goal"]),
        ({"pwm": COMMAND, "q_des": OTHER, "a": SPEED, "b": OTHER_SPEED}, ["pwm", "q_des"]),
        ({"cmd_a": COMMAND, "brake": OTHER, "a": SPEED, "b": OTHER_SPEED}, ["cmd_a", "brake"]),
        ({"V1": COMMAND, "V2": SPEED}, ["V1"]),
        ({"a": SPEED, "b": OTHER_SPEED}, []),
        ({"hand_index": SPEED, "drive_speed": OTHER_SPEED, "brake_temp": NOISE}, []),
        ({"steering_angle": SPEED}, []),
    ],
    ids=lambda value: "-".join(value),
)
def test_names_and_then_the_data_give_the_roles(tmp_path, columns, commands):
    spec = read(write_csv(tmp_path / "log.csv", time=TIME, **columns))[0].spec
    assert spec.action_names == [f"/commands/{name}" for name in commands]
    assert len(spec.observation_names) == len(columns) - len(commands)


def test_a_smooth_driver_is_only_offered_as_a_command(tmp_path):
    log = write_csv(tmp_path / "log.csv", time=TIME, a=SPEED, b=np.roll(SPEED, 4) + NOISE)
    found, _ = read(log)
    assert not found.spec.actions
    (tmp_path / "spec.yaml").write_text(
        found.choices.notes[0].partition("\n")[2] + "\n    observations: b"
    )
    assert read(log, spec=tmp_path / "spec.yaml")[0].spec.action_names == ["/commands/a"]


@pytest.mark.parametrize(("name", "turn"), [("heading", 360), ("h", 360), ("shaft", 4096)])
@pytest.mark.parametrize("start", [0, -0.5])
def test_an_angle_in_any_unit_is_unwrapped(tmp_path, name, turn, start):
    angle = np.cumsum(SPEED + 0.1) * turn / 60
    wrapped = (angle - start * turn) % turn + start * turn
    found, [episode] = read(write_csv(tmp_path / "log.csv", time=TIME, **{name: wrapped}))
    assert found.spec.observations[0].turns == {name: turn}
    np.testing.assert_allclose(np.diff(episode.observations[:, 0]), np.diff(angle), atol=1e-6)


def test_a_heading_that_never_passed_north_will_still_be_unwrapped(tmp_path):
    log = write_csv(
        tmp_path / "log.csv",
        time=TIME,
        course=200 + 20 * SPEED,
        yaw_rate=90 * SPEED,
        tank_psi=50 + SPEED,
    )
    assert read(log)[0].spec.observations[0].turns == {"course": 360}


@pytest.mark.parametrize(("times", "period_s"), [(5, 0.05), (2.5, 0.025), (1, 0.01)])
def test_a_reading_that_is_repeated_in_faster_rows_sets_the_period(tmp_path, times, period_s):
    rows = (np.arange(STEPS) / times).astype(int)
    log = write_csv(tmp_path / "log.csv", time=TIME / 5, cmd=COMMAND[rows], speed=SPEED[rows])
    assert read(log)[0].spec.period_s == pytest.approx(period_s, rel=0.01)


def test_a_coarse_sensor_is_not_taken_for_a_slow_one(tmp_path):
    log = write_csv(tmp_path / "log.csv", time=TIME, ticks=np.arange(STEPS) // 4)
    assert read(log)[0].spec.period_s == 0.05


def test_a_slow_column_does_not_slow_the_others(tmp_path):
    volts = np.where(np.arange(STEPS) % 20, np.nan, OTHER_SPEED)
    found, [episode] = read(write_csv(tmp_path / "log.csv", time=TIME, speed=SPEED, volts=volts))
    assert found.spec.period_s == 0.05
    assert not np.isnan(episode.observations).any()


def test_lists_in_cells_are_columns_and_units_are_kept(tmp_path):
    cells = [f"[{a}, {b}]" for a, b in zip(SPEED, OTHER_SPEED, strict=True)]
    log = write_csv(tmp_path / "log.csv", time=TIME, v=cells, **{"depth (m)": NOISE})
    found, [episode] = read(log)
    assert found.spec.observations[0].fields == {"v.0": "", "v.1": "", "depth (m)": "m"}
    np.testing.assert_allclose(episode.observations[:, 1], OTHER_SPEED)


def test_a_plotjuggler_export_has_the_topics_of_its_bag(tmp_path):
    columns = {
        "__time": 1_750_000_000 + TIME,
        "/base/cmd_vel/linear/x": COMMAND,
        "/base/odom/header/stamp/sec": 1_750_000_000 + TIME // 1,
        "/base/odom/pose/pose/position/x": SPEED.cumsum(),
        "/base/odom/twist/covariance/0": OTHER,
        "/base/odom/twist/twist/linear/x": SPEED,
    }
    found, _ = read(write_csv(tmp_path / "log.csv", **columns))
    assert found.spec.observation_names == ["/base/odom/twist.twist.linear.x"]
    assert found.spec.action_names == ["/base/cmd_vel/linear.x"]
    assert len(found.choices.left_out) == 3
    # As a model from a bag names the field, and as 0.3.0 did.
    for topic, field in (("/base/odom", "linear.x"), ("/base/odom/twist/twist/linear", "x")):
        spec = Spec(observations=[{"topic": topic, "fields": [field]}])
        np.testing.assert_allclose(read(tmp_path / "log.csv", spec=spec)[1][0][0][:, 0], SPEED)


def test_a_period_times_rows_without_a_time_and_settles_a_unit(tmp_path):
    untimed = write_csv(tmp_path / "a.csv", y=SPEED)
    assert read(untimed, spec=Spec(period_s=0.2, observations=["y"]))[1][0].steps == STEPS
    slow = write_csv(tmp_path / "b.csv", time=np.arange(STEPS) * 30, y=SPEED)
    assert "0.03 s apart" in read(slow)[0].choices.notes[0]
    assert read(slow, spec=Spec(period_s=30, observations=["y"]))[1][0].steps == STEPS


def test_inspect_names_every_column_and_chooses_from_a_wide_log(tmp_path):
    random = np.random.default_rng(0)
    columns = {f"c{k}": random.normal(size=STEPS) for k in range(300)}
    columns |= {"speed": SPEED, "cmd": COMMAND, "fixed": 0 * TIME, "note": ["ok"] * STEPS}
    log = write_csv(tmp_path / "log.csv", time=TIME, **columns)
    shown = psm("inspect", log, "--write-spec", tmp_path / "spec.yaml").stdout
    assert [name for name in columns if name not in shown] == []
    assert "led by /readings/speed" in shown
    assert "/readings/speed" in read(log, spec=tmp_path / "spec.yaml")[0].spec.observation_names
