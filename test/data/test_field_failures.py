"""Recordings with the faults that real robots have give the frames of clean ones."""

import numpy as np
import pytest
from support import bags
from support.bags import Messages, frames_of
from support.cli import psm

import psm_ros
from psm_ros import InputError
from psm_ros.data import frames
from psm_ros.workflows.evaluate import evaluate
from psm_ros.workflows.inspect import inspect_bags
from psm_ros.workflows.survey import survey

MAKE = Messages()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return frames_of(bags.write(tmp_path_factory.mktemp("clean") / "bag", bags.rover(100)))


def joints(change):
    """Rows in which `change` makes messages from the stamp, names and positions of each."""
    rows = []
    for step, (topic, now, message) in enumerate(bags.rover(100)):
        made = (
            change(step // 4, now - 1, message.name, message.position)
            if "joint" in topic
            else [message]
        )
        rows += [(topic, now, one) for one in made]
    return rows


@pytest.mark.parametrize(
    "change",
    [
        lambda k, t, n, p: [MAKE.joints(t, n[:: 1 - k % 2 * 2], p[:: 1 - k % 2 * 2])],
        lambda k, t, n, p: [MAKE.joints(t, [name], [x]) for name, x in zip(n, p, strict=True)],
        lambda k, t, n, p: [MAKE.joints(t, n, p, effort=[np.nan, np.nan])],
        lambda k, t, n, p: [MAKE.joints(t, n, p), MAKE.joints(t, n, velocity=[0.0])],
        lambda k, t, n, p: [MAKE.joints(t, n, (p + np.pi) % (2 * np.pi) - np.pi)],
        lambda k, t, n, p: [MAKE.joints(0, n, p)],
        lambda k, t, n, p: [MAKE.joints(t + 300_000_000 * 10**9, n, p)],
    ],
    ids=["order", "two publishers", "NaN effort", "empty", "wrapped", "zero stamps", "own clock"],
)
def test_joints(tmp_path, clean, change):
    np.testing.assert_allclose(
        frames_of(bags.write(tmp_path / "bag", joints(change))), clean, atol=1e-9
    )


def test_inspect_shows_the_offset_of_any_stamped_topic(tmp_path):
    rows = bags.rover(100, ahead_s=0.8)
    point = MAKE.make("Point", 0, 0, 0)
    rows += [
        ("/p", t, MAKE.make("PointStamped", MAKE.header(t - 10**9), point)) for _, t, _ in rows
    ]
    [bag] = inspect_bags([bags.write(tmp_path / "bag", rows)]).bags
    offsets = {topic.name: round(topic.timing.offset_s, 3) for topic in bag.topics}
    assert offsets == {"/cmd_vel": 0, "/imu": 0.8, "/joint_states": 0.8, "/odom": 0.8, "/p": -1}


def test_the_period_is_in_simulated_time(tmp_path, clean):
    rows = [(topic, 3 * now - 2 * bags.START_NS + 10**17, m) for topic, now, m in bags.rover(100)]
    bag = bags.write(tmp_path / "bag", rows)
    assert survey([bag]).spec.period_s == 0.05
    np.testing.assert_array_equal(frames_of(bag), clean)


def test_a_model_works_far_from_where_it_was_recorded(tmp_path, rover_model):
    near, far = (
        evaluate(
            psm_ros.load(rover_model), [bags.write(tmp_path / str(x), bags.rover(200, 4, away=x))]
        )
        for x in (0.0, 1e5)
    )
    assert far[0].error == pytest.approx(near[0].error, rel=1e-3)


def test_no_episode_crosses_a_gap_or_a_recording(tmp_path):
    rows = [row for index, row in enumerate(bags.rover(400)) if not 600 <= index < 800]
    paths = [bags.write(tmp_path / "a", rows), bags.write(tmp_path / "b", bags.rover(200, 1))]
    found = survey(paths)
    lengths = [[e.steps for e in frames.episodes_of(r, found.spec)] for r in found.recordings]
    assert lengths == [[150, 200], [200]]
    psm("fit", *paths, "-o", tmp_path / "m.psm", "--quick")


def test_a_stamp_a_year_ahead_makes_no_more_frames(tmp_path):
    rows = bags.rover(100)
    rows[201][2].header.stamp.sec += 31_536_000
    rows.append((rows[201][0], rows[201][1] + 31_536_000 * 10**9, rows[201][2]))
    found = survey([bags.write(tmp_path / "bag", rows)])
    assert found.spec.period_s == 0.05
    assert 100 <= sum(e.steps for e in frames.episodes_of(found.recordings[0], found.spec)) <= 101


def test_too_long_a_span_is_refused_before_any_frame_is_made(tmp_path):
    bursts = (np.arange(1200)[:, None] * 0.99 + np.arange(12) * 1e-4).ravel()
    rows = np.column_stack([bursts, np.sin(np.arange(len(bursts)))])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header="time,x", comments="")
    (tmp_path / "spec.yaml").write_text("period_s: 1e-4\nobservations: x")
    with pytest.raises(InputError, match="past the limit of 10000000 frames"):
        frames_of(tmp_path / "log.csv", tmp_path / "spec.yaml")
