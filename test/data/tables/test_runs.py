"""Which files are one run, and logs in other formats than CSV."""

import numpy as np
import pytest
from support.logs import STEPS, TIME, motor, read, write_csv, write_lerobot, write_ulog

from psm_ros import InputError

COMMAND, SPEED = motor()
WALL = 1_750_000_000 + TIME


def assert_is_the_motor(episode):
    np.testing.assert_allclose(episode.observations[1 - STEPS :, 0], SPEED[1:], atol=1e-6)
    np.testing.assert_allclose(episode.actions[1 - STEPS :, 0], COMMAND[:-1], atol=1e-6)


def test_files_of_one_time_are_topics_though_their_columns_are_named_alike(tmp_path):
    write_csv(tmp_path / "day1_cmd_vel.csv", time=WALL + 0.002, x=COMMAND)
    write_csv(tmp_path / "day1_wheels.csv", time=WALL, x=SPEED)
    found, [episode] = read(*sorted(tmp_path.iterdir()))
    assert (found.spec.observation_names, found.spec.action_names) == (
        ["/wheels/x"],
        ["/cmd_vel/x"],
    )
    assert_is_the_motor(episode)


@pytest.mark.parametrize("name", ["{run}_{what}.csv", "{what}_{run}.csv", "{run}/{what}.csv"])
def test_each_of_several_runs_has_its_own_files(tmp_path, name):
    for run in ("slow", "fast"):
        write_csv(tmp_path / name.format(run=run, what="shaft"), t=TIME, speed=SPEED)
        write_csv(tmp_path / name.format(run=run, what="driver"), t=TIME, effort=COMMAND)
    found, episodes = read(*sorted(tmp_path.rglob("*.csv")))
    assert found.spec.action_names == ["/driver/effort"]
    assert len(episodes) == 2
    assert_is_the_motor(episodes[1])


def test_files_with_the_same_columns_are_runs(tmp_path):
    for name in ("left", "right"):
        write_csv(tmp_path / f"{name}.csv", time=TIME, speed=SPEED)
        write_csv(tmp_path / "wall" / f"{name}.csv", time=WALL, speed=SPEED, cmd=COMMAND)
    assert len(read(tmp_path)[1]) == len(read(tmp_path / "wall")[1]) == 2


def test_files_that_cannot_be_paired_are_refused(tmp_path):
    for name in ("a", "b"):
        write_csv(tmp_path / f"{name}.csv", t=TIME, speed=SPEED)
        write_csv(tmp_path / f"{name}{name}.csv", t=TIME, cmd=COMMAND)
    with pytest.raises(InputError, match="which files were recorded together"):
        read(tmp_path)
    others = [write_csv(tmp_path / x / "log.csv", t=TIME, **{x: SPEED}) for x in "xy"]
    with pytest.raises(InputError, match="share no column"):
        read(*others)


@pytest.mark.parametrize("time", [TIME, TIME % 12.5])
def test_a_column_of_episodes_divides_a_log(tmp_path, time):
    episode = np.arange(STEPS) // 250
    found, episodes = read(write_csv(tmp_path / "a.csv", time=time, episode=episode, y=SPEED))
    assert found.spec.observation_names == ["/readings/y"]
    assert [episode.steps for episode in episodes] == [250] * 4


def test_a_ulog_gives_the_main_sensors_and_the_motors(tmp_path):
    times = 90_000_000 + 50_000 * np.arange(STEPS)
    noise = np.random.default_rng(0).normal(size=(STEPS, 3))
    half = 0.1 * SPEED
    attitude = np.c_[np.cos(half), np.sin(half), 0 * half, 0 * half] * np.sign(noise[:, :1])
    topics = {
        "sensor_combined": (times, {"gyro_rad": np.c_[SPEED, 0 * SPEED], "gyro_dt": noise[:, 0]}),
        "vehicle_attitude": (times, {"q": attitude}),
        "actuator_motors": (times + 900, {"control": np.c_[COMMAND, SPEED * np.nan]}),
        "actuator_outputs": (times + 950, {"output": np.c_[1500 + 500 * COMMAND]}),
        "cpuload": (times[::20], {"load": noise[::20, 1]}),
        "mission": (times[:1], {"count": noise[:1, 2]}),
    }
    path = write_ulog(tmp_path / "flight.ulg", topics)
    found, [episode] = read(path)
    assert found.spec.observation_names == [
        "/sensor_combined/gyro_rad[0]",
        "/vehicle_attitude/q.up.y",
    ]
    assert found.spec.action_names == ["/actuator_motors/control[0]"]
    assert {"/cpuload", "/mission"} <= found.choices.left_out.keys()
    assert_is_the_motor(episode)
    np.testing.assert_allclose(episode.observations[:, 1], np.sin(0.2 * SPEED[1:]), atol=1e-6)
    np.testing.assert_array_equal(read(path, spec=found.spec)[1][0][0], episode.observations)
    path.write_bytes(b"no flight here, whatever the name")
    with pytest.raises(InputError, match="no ULog file"):
        read(path)


@pytest.mark.parametrize("names", [["pan.pos", "lift.pos"], {"motors": ["pan.pos", "lift.pos"]}])
def test_a_lerobot_data_set_keeps_its_names_and_episodes(tmp_path, names):
    other = motor(1)
    states, actions = np.c_[SPEED, other[1]], np.c_[COMMAND, other[0]]
    found, episodes = read(write_lerobot(tmp_path / "set", states, actions, names, 250))
    assert found.spec.action_names == ["/commands/action.pan.pos", "/commands/action.lift.pos"]
    assert found.spec.period_s == 0.05
    assert "observation.images.top" in found.choices.left_out
    assert len(episodes) == 4
    np.testing.assert_allclose(episodes[3].observations[-200:], states[-200:], atol=1e-6)
    np.testing.assert_allclose(episodes[3].actions[-200:], actions[-201:-1], atol=1e-6)
