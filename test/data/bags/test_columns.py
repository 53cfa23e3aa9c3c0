"""Messages that are decoded together give what they give one by one."""

import numpy as np
import pytest
from support import bags

from psm_ros.core.spec import Sensor
from psm_ros.data import topic_reader
from psm_ros.data.bags.bag import Decoder
from psm_ros.data.recording import read_recording


def assert_same_both_ways(path, monkeypatch, sources=None):
    calls, columns = [], Decoder.columns
    monkeypatch.setattr(Decoder, "columns", lambda *x: calls.append(found := columns(*x)) or found)
    together = read_recording(path, sources)
    monkeypatch.setattr(topic_reader, "MIN_COLUMN_ROWS", np.inf)
    for topic, track in read_recording(path, sources).tracks.items():
        ours = together.tracks[topic]
        assert list(ours.fields) == list(track.fields)
        np.testing.assert_equal(ours[:5], track[:5])
    assert calls


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_layouts_that_change(tmp_path, monkeypatch, storage):
    make, random = bags.Messages(storage == "ros1"), np.random.default_rng(0)
    rows = bags.rover(60, ros1=storage == "ros1")
    for k in range(400):
        now = bags.START_NS + k * 10**7
        names = [["é", "bb"], ["bb", "é"], ["long name"], []][k % 4 if k < 200 else 3 - k % 2]
        position = np.where(random.random(len(names)) < 0.1, np.nan, random.random(len(names)))
        quaternion = random.normal(size=4) * (k != 77)
        rows += [
            ("/arm", now, make.joints(now, names, position, position[: 2 * (k % 3 > 0)])),
            ("/tilt", now, make.imu(now, k, -k, quaternion)),
            ("/flat", now, make.imu(now, k, -k, quaternion, orientation_known=False)),
        ]
    rows.sort(key=lambda row: row[1])
    path = bags.write(tmp_path / ("a.bag" if storage == "ros1" else "a"), rows, storage)
    assert_same_both_ways(path, monkeypatch)


def test_paths_whole_numbers_and_texts(tmp_path, monkeypatch):
    rows = sorted(bags.gait(200) + bags.rover(100)[2::4], key=lambda row: row[1])
    sources = [Sensor(topic=name) for name in ("/mode_cmd", "/contact", "/mode")]
    sources += [Sensor(topic="/imu", fields=["orientation.yaw", "angular_velocity_covariance.4"])]
    assert_same_both_ways(bags.write(tmp_path / "bag", rows), monkeypatch, sources)


@pytest.mark.parametrize("name", ["turtlebot3", "gazebo-rover", "clearpath-ros1/jackal.bag"])
def test_real_bags(data, monkeypatch, name):
    assert_same_both_ways(data / name, monkeypatch)
