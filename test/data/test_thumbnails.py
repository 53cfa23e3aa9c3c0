"""Cameras in bags: the size of their thumbnails, and which topics are decoded."""

import numpy as np
import pytest
from support import bags, images

from psm_ros import InputError
from psm_ros.core.spec import Sensor
from psm_ros.data.episode_cache import cache
from psm_ros.data.frames import episodes_of
from psm_ros.data.messages.readers import reader
from psm_ros.data.recording import read_recording
from psm_ros.workflows.survey import read_for, survey

RAW = "/camera/image"
COMPRESSED = "/camera/image/compressed"


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    rows = images.with_cameras(bags.rover(60), 2, 5)
    return bags.write(tmp_path_factory.mktemp("cameras") / "bag", rows)


def shapes(episode):
    return {topic: {p.shape for p in row if p} for topic, row in episode.pictures.items()}


def test_the_specs_frame_size_holds_from_a_bag_and_through_the_cache(bag, tmp_path):
    typed = tmp_path / "spec.yaml"
    typed.write_text(f"observations: [/imu, {{topic: {COMPRESSED}, frame_size: [20, 10]}}, /depth]")
    spec = survey([bag], typed).spec
    assert [sensor.frame_size for sensor in spec.observations] == [None, (20, 10), (80, 60)]
    [episode] = episodes_of(read_for(spec, [bag])[0], spec)
    cached = cache(episode, tmp_path / "cache").cut(0, episode.steps)
    assert shapes(episode) == shapes(cached) == {COMPRESSED: {(10, 20)}, "/depth": {(60, 80)}}
    for topic, row in episode.pictures.items():
        ours, theirs = ([p and p.pixels for p in each] for each in (row, cached.pictures[topic]))
        np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize(
    "message",
    [
        images.raw(np.ones((60, 80), np.uint8), "mono8"),
        images.raw(np.ones((60, 80, 2), np.uint8), "yuv422"),
        images.raw(np.ones((60, 80), np.float32), "32FC1"),
        images.compressed(np.ones((480, 640), np.uint8), "jpeg"),
    ],
)
def test_a_live_reader_takes_a_frame_size(message):
    assert reader(message.__msgtype__, (), (20, 10))(message).shape == (10, 20)
    assert reader(message.__msgtype__)(message).shape == (60, 80)


def test_a_stated_size_is_used_for_all_who_read_the_camera(bag):
    sources = [Sensor(topic="/depth"), Sensor(topic="/depth", frame_size=(8, 6))]
    assert read_recording(bag, sources).tracks["/depth"].items[0].pixels.shape == (6, 8)
    with pytest.raises(InputError, match="more than one frame_size"):
        read_recording(bag, [*sources, Sensor(topic="/depth", frame_size=(4, 3))])


def test_only_a_camera_takes_a_frame_size(bag, tmp_path):
    (tmp_path / "spec.yaml").write_text("observations: {topic: /imu, frame_size: [8, 6]}")
    with pytest.raises(InputError, match="no camera, so it takes no 'frame_size'"):
        survey([bag], tmp_path / "spec.yaml")


@pytest.mark.parametrize(("form", "chosen", "decoded"), [("png", COMPRESSED, 1), ("rvl", RAW, 40)])
def test_a_raw_topic_is_decoded_only_if_its_twin_cannot_be(tmp_path, form, chosen, decoded):
    rows = images.with_cameras(bags.rover(40))
    for step, (_, now, message) in enumerate([row for row in rows if row[0] == COMPRESSED]):
        message.format = form
        rows.append((RAW, now, images.raw(np.full((60, 80), step, np.uint8), "mono8", now)))
    found = survey([bags.write(tmp_path / "bag", sorted(rows, key=lambda row: row[1]))])
    assert list(found.spec.cameras) == [chosen]
    assert sum(map(bool, found.recordings[0].tracks[RAW].items)) == decoded
