"""The aligner on generated timelines, and on those that robots are known to produce."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.timelines import MS, START, frames, make_spec, paired, table, timeline

from psm_ros.data.align.aligner import Aligner

SEEDS = st.integers(0, 2**32)


@st.composite
def unruly(draw):
    """Messages in order of arrival: some lost, repeated or late, and some with any stamp at all."""
    random = np.random.default_rng(draw(SEEDS))
    lost, again, late, wild = (draw(st.sampled_from([0, 0.02, 0.3])) for _ in range(4))
    rows = []
    for topic, stamp, receive, values in timeline(80, draw(st.sampled_from([0, -775, 10**9]))):
        for _ in range(int(random.random() >= lost) + int(random.random() < again)):
            delay = int(random.integers(2000 * MS)) * (random.random() < late)
            anything = int(random.choice([0, 1, stamp - 10**10, stamp + 10**9, 2**60]))
            rows.append(
                (topic, anything if random.random() < wild else stamp, receive + delay, values)
            )
    return sorted(rows, key=lambda row: row[2])


@given(unruly())
def test_frames_are_few_in_order_and_made_of_what_has_arrived(rows):
    aligner, made, arrived = Aligner(make_spec()), [], {"/a": set(), "/b": set(), "/u": {0}}
    for row in rows:
        arrived[row[0]].add(row[3][0])
        for frame in aligner.push(*row):
            assert frame.first or 25 * MS <= frame.stamp_ns - made[-1].stamp_ns <= 75 * MS
            assert -1e-9 <= frame.action[0] <= max(arrived["/u"]) + 1e-9
            for topic, value in zip(("/a", "/b"), frame.observation, strict=True):
                assert np.isnan(value) or value in arrived[topic]
            made.append(frame)
    assert len(made) <= 3 * 80


@given(unruly())
def test_it_recovers_from_anything(rows):
    later = [(t, s + 9000 * MS, r + 9000 * MS, v) for t, s, r, v in timeline()]
    assert table(frames(rows + later))[-40:] == paired(range(20, 60))


@given(SEEDS, st.floats(0, 0.3))
def test_a_loss_costs_only_its_own_reading(seed, share):
    random = np.random.default_rng(seed)
    kept = (random.random((60, 2)) >= share) | ~np.isin(np.arange(60), range(1, 50))[:, None]
    rows = [
        row for row in timeline() if row[0] == "/u" or kept[int(row[3][0]), int(row[0] == "/b")]
    ]
    found, expected = np.array(table(frames(rows))), np.array(paired(range(60)), float)
    assert np.isnan(found[:, 1:][~kept]).all()
    assert np.isnan(found[:, 1:][kept]).sum() <= 2  # a frame does not wait for one thought dead
    np.testing.assert_array_equal(found[~np.isnan(found)], expected[~np.isnan(found)])


@given(SEEDS)
def test_readings_out_of_order_never_reset(seed):
    random = np.random.default_rng(seed)
    rows = [(t, s, r + int(random.integers(200 * MS)), v) for t, s, r, v in timeline()]
    made = frames(sorted(rows, key=lambda row: row[2]))
    assert sum(frame.first for frame in made) == 1


@given(st.integers(1, 30))
def test_a_burst_of_old_messages_is_dropped_and_counted(count):
    rows, aligner = timeline(), Aligner(make_spec())
    old = [(t, s, rows[149][2] + k, v) for k, (t, s, _, v) in enumerate(rows[1 : 3 * count : 3])]
    made = [frame for row in rows[:150] + old + rows[150:] for frame in aligner.push(*row)]
    assert table(made) == paired(range(60))
    assert (aligner.dropped["/a"], sum(frame.first for frame in made)) == (count, 1)


@pytest.mark.parametrize("topic", ["/a", "/b", "/u"])
def test_a_message_from_before_a_loop_does_not_hold_up_the_next_lap(topic):
    again = [(t, s, r + 3000 * MS, v) for t, s, r, v in timeline()]
    straggler = topic, START + 3000 * MS, again[59][2], [19.0]
    made = frames([*timeline(), *again[:60], straggler, *again[60:]])
    assert table(made) == paired(range(60)) * 2


@pytest.mark.parametrize("before_ns", [0, 1_700_000_000 * 10**9])
def test_receive_times_may_start_on_no_clock_or_another(before_ns):
    rows = [(t, s, before_ns and before_ns + r, v) for t, s, r, v in timeline()[:30]]
    made = frames(rows + timeline()[30:])
    assert table(made)[12:] == paired(range(12, 60))
    assert sum(frame.first for frame in made) == 1


def test_a_stray_zero_stamp_on_another_clock_keeps_its_reading():
    rows = [(t, s * (v != [30]), r + 10**15, v) for t, s, r, v in timeline()]
    assert table(frames(rows)) == paired(range(60))


def test_the_others_go_on_if_the_lead_sensor_dies_on_a_wild_stamp():
    rows = [row for row in timeline() if row[0] != "/a" or row[3][0] <= 20]
    made = frames([(t, s * (1 + (t == "/a" and v == [20])), r, v) for t, s, r, v in rows])
    assert [frame.observation[1] for frame in made] == list(range(60))
