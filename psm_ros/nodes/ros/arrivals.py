"""When a message reached this machine, on any middleware. Times are the system's, in nanoseconds.

Fast DDS notes that time, unless the whole process was held up. Cyclone DDS gives the time at which
the message was taken from its queue. After a stall, all the waiting messages would then seem to
have come at once. So the time of sending stands in, moved as little as it must be to lie between
two looks at the queue.
"""

from collections.abc import Mapping
from typing import Any

STALL_NS = 300_000_000  # between two looks; every node has a timer that is faster
BACKLOG_NS = 50_000_000  # after a stall, for what waited in the system's sockets to come through


class Looks:
    """The times at which a node has looked at its queues."""

    def __init__(self) -> None:
        self.empty_ns = 0  # no message that is still to be taken is older
        self.stalled = False  # the messages of this look may have waited in the sockets
        self._last_ns = self._resumed_ns = 0

    def add(self, now_ns: int) -> None:
        if self._last_ns and now_ns - self._last_ns > STALL_NS:
            self.empty_ns, self._resumed_ns = self._last_ns, now_ns
        self.stalled = 0 <= now_ns - self._resumed_ns < BACKLOG_NS
        if not self.stalled:
            self.empty_ns = self._last_ns or now_ns
        self._last_ns = now_ns


class Arrivals:
    """For one subscription."""

    def __init__(self, looks: Looks) -> None:
        self._looks = looks
        self._offset_ns = 0  # of our clock from the sender's, with the delay on the way

    def of(self, info: Mapping[str, Any], taking_ns: int) -> int:
        """`info` is rclpy's, for a message that was taken just after `taking_ns`."""
        arrival_ns: int = info.get("received_timestamp") or taking_ns
        if sent_ns := info.get("source_timestamp"):
            if arrival_ns >= taking_ns or self._looks.stalled:
                arrival_ns = min(max(sent_ns + self._offset_ns, self._looks.empty_ns), arrival_ns)
            self._offset_ns = arrival_ns - sent_ns
        return arrival_ns
