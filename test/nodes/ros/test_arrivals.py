"""Times of arrival and counts of losses, from what Fast DDS and Cyclone DDS say of a message."""

import pytest

from psm_ros.nodes.ros.arrivals import Arrivals, Losses, Wakeups

MS = 10**6


@pytest.mark.parametrize("ahead_ms", [0, 5000, -5000])
@pytest.mark.parametrize("noted", ["on arrival", "on resuming", "on taking", "never"])
def test_messages_that_waited_through_a_stall_keep_their_times(ahead_ms, noted):
    """They come every 20 ms. The node wakes every 5 ms, but not at all from 11 s to 11.8 s."""
    wakeups = Wakeups()
    arrivals = Arrivals(wakeups)
    waiting = list(range(10_002, 11_990, 20))
    for now_ms in (t for t in range(10_000, 12_001, 5) if not 11_000 < t < 11_800):
        wakeups.add(now_ms * MS)
        for true_ms in [t for t in waiting if t < now_ms][:10]:  # a backlog takes several rounds
            waiting.remove(true_ms)
            noted_ms = {
                "on arrival": true_ms,
                "on resuming": max(true_ms, now_ms - 3),
                "on taking": now_ms + 1,
                "never": 0,
            }[noted]
            sent_ns = (true_ms + ahead_ms) * MS
            arrival_ns = arrivals.estimate(sent_ns, noted_ms * MS, now_ms * MS)
            assert arrival_ns / MS == pytest.approx(true_ms, abs=4)
    assert not waiting


@pytest.mark.parametrize(
    ("messages", "alone", "count"),
    [
        ([(None, 5), (None, 6), (None, 9)], True, 2),
        ([("a", 5), ("b", 70), ("a", 7), ("b", 71)], False, 1),
        ([(None, 5), (None, 70)], False, None),
        ([(None, 70), (None, 5), (None, 6)], True, None),
        ([(None, None), (None, None)], True, None),
    ],
)
def test_losses_are_counted_or_unknown(messages, alone, count):
    losses = Losses()
    for publisher, number in messages:
        losses.follow(publisher, number, alone)
    assert losses.count == count
