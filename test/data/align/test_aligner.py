import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.timelines import MS, NAN, START, frames, make_spec, paired, table, timeline


def test_an_action_is_paired_with_the_reading_at_the_end_of_its_step():
    made = frames(timeline())
    assert table(made) == paired(range(60))
    assert [frame.stamp_ns for frame in made] == [START + 50 * (k + 1) * MS for k in range(60)]
    assert [frame.first for frame in made] == [True] + [False] * 59


@pytest.mark.parametrize("offset_ms", [-775, 200, 10**12])
@pytest.mark.parametrize("recorded", [True, False])
def test_a_command_on_another_clock_is_paired_rightly(offset_ms, recorded):
    made = frames(timeline(offset_ms=offset_ms), make_spec(offset_ms / 1e3 * recorded))
    assert table(made)[3:] == paired(range(3, 60))


@pytest.mark.parametrize("speed", [0.25, 1, 4])
def test_headerless_commands_follow_a_simulator_of_any_speed(speed):
    rows = [(t, s, START + round((r - START) / speed), v) for t, s, r, v in timeline(stamped=False)]
    assert table(frames(rows))[5:] == paired(range(5, 60))


def test_without_any_stamps_receive_times_serve():
    assert table(frames([(t, 0, r, v) for t, _, r, v in timeline()])) == paired(range(60))


@given(st.integers(0, 2**32), st.floats(0.5, 5))
def test_jitter_order_and_playback_speed_do_not_change_stamped_frames(seed, speed):
    random = np.random.default_rng(seed)
    rows = [
        (topic, stamp, round((receive + random.uniform(0, 12 * MS)) / speed), values)
        for topic, stamp, receive, values in timeline(offset_ms=-775)
    ]
    assert table(frames(sorted(rows, key=lambda row: row[2]), make_spec(-0.775))) == paired(
        range(60)
    )


def test_jittered_stamps_give_one_frame_for_each_reading():
    random = np.random.default_rng(0)
    times = START + np.cumsum(random.integers(38, 63, 300)) * MS
    rows = [(t, int(s), int(s), [float(k)]) for k, s in enumerate(times) for t in ("/b", "/a")]
    assert [frame.observation for frame in frames(rows)] == [[k, k] for k in range(300)]


@pytest.mark.parametrize(("topic", "column"), [("/a", 1), ("/b", 2)])
def test_a_silent_sensor_reads_as_missing(topic, column):
    rows = [row for row in timeline(100) if row[0] != topic or not 10 <= row[3][0] < 50]
    expected = np.array(paired(range(100)), float)
    expected[10:50, column] = NAN
    if topic == "/b":
        expected[50, column] = NAN  # no frame waits for a sensor that is thought dead
    np.testing.assert_array_equal(table(frames(rows)), expected)


def test_a_slow_sensor_is_held():
    rows = [row for row in timeline() if row[0] != "/b" or row[3][0] % 5 == 0]
    made = frames(rows, make_spec(other_hz=4))
    assert [frame.observation[1] for frame in made] == [k - k % 5 for k in range(60)]


def test_publishers_that_share_a_topic_are_merged():
    rows = []
    for topic, stamp, receive, [k] in timeline():
        parts = [[k, NAN], [NAN, -k]] if topic == "/a" else [[k]]
        rows += [(topic, stamp, receive, values) for values in parts]
    made = frames(rows, make_spec(fields=["left", "right"]))
    assert [frame.observation for frame in made] == [[k, -k, k] for k in range(60)]


def test_a_command_holds_until_its_timeout():
    rows = [row for row in timeline() if row[0] != "/u" or row[3][0] == 7]
    assert [frame.action[0] for frame in frames(rows)] == [0] * 7 + [7] * 10 + [0] * 43


def test_no_frame_is_made_before_a_command_with_no_idle_value():
    rows = [row for row in timeline() if row[0] != "/u" or row[3][0] == 7]
    made = frames(rows, make_spec(idle=None, timeout_s=None))
    assert table(made) == [[7, k, k] for k in range(7, 60)]
    assert made[0].first


@pytest.mark.parametrize("topic", ["/a", "/b", "/u"])
@pytest.mark.parametrize("error_ms", [-(10**5), 10**10])
def test_one_wild_stamp_costs_at_most_its_own_reading(topic, error_ms):
    rows = [(t, s + error_ms * MS * (t == topic and v == [30]), r, v) for t, s, r, v in timeline()]
    made = frames(rows)
    assert table(made)[:30] + table(made)[31:] == paired([*range(30), *range(31, 60)])
    assert sum(frame.first for frame in made) == 1


def test_duplicates_change_nothing():
    assert table(frames([row for row in timeline() for _ in range(2)])) == paired(range(60))


@pytest.mark.parametrize("stamp_shift_ms", [0, 10**10])
def test_a_loop_or_a_gap_starts_a_new_episode(stamp_shift_ms):
    later = (stamp_shift_ms or 3000) * MS
    again = [(t, s + stamp_shift_ms * MS, r + later, v) for t, s, r, v in timeline()]
    made = frames(timeline() + again)
    assert table(made) == paired(range(60)) * 2
    assert [index for index, frame in enumerate(made) if frame.first] == [0, 60]


def test_a_wrapped_angle_is_unwound():
    rows = [(t, s, r, [(v[0] + np.pi) % (2 * np.pi) - np.pi]) for t, s, r, v in timeline()]
    made = frames(rows, make_spec(wrapped=["x"]))
    np.testing.assert_allclose([frame.observation[0] for frame in made], range(60), atol=1e-9)
