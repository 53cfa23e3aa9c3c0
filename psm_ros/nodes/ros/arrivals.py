"""When each message reached this machine, and how many never did, on any middleware.

Fast DDS notes the time of arrival, unless the whole process was held up. Cyclone DDS gives the time
at which the message was taken from its queue, so after a stall all the waiting messages would seem
to have come at once. The time of sending then stands in, moved as little as it must be to lie
between two wake-ups of the executor. Times are the system's, in nanoseconds.
"""

from collections.abc import Hashable

STALL_NS = 300_000_000  # between two wake-ups; every node has a timer that is faster
BACKLOG_NS = 50_000_000  # after a stall, for what waited in the system's sockets to come through


class Wakeups:
    """The times at which an executor has checked its queues."""

    def __init__(self) -> None:
        self.empty_ns = 0  # no message that is still to be taken is older
        self.stalled = False  # the messages of this wake-up may have waited in the sockets
        self._last_ns = self._resumed_ns = 0

    def add(self, now_ns: int) -> None:
        if self._last_ns and now_ns - self._last_ns > STALL_NS:
            self.empty_ns = self._last_ns
            self._resumed_ns = now_ns
        self.stalled = 0 <= now_ns - self._resumed_ns < BACKLOG_NS
        if not self.stalled:
            self.empty_ns = self._last_ns or now_ns
        self._last_ns = now_ns


class Arrivals:
    """Estimates the times of arrival for one subscription."""

    def __init__(self, wakeups: Wakeups) -> None:
        self._wakeups = wakeups
        self._offset_ns = 0  # of our clock from the sender's, with the delay on the way

    def estimate(self, sent_ns: int | None, received_ns: int, taking_ns: int) -> int:
        """From the middleware's times, 0 if unknown, for a message taken just after `taking_ns`."""
        arrival_ns = received_ns or taking_ns
        if sent_ns:
            if arrival_ns >= taking_ns or self._wakeups.stalled:
                arrival_ns = min(max(sent_ns + self._offset_ns, self._wakeups.empty_ns), arrival_ns)
            self._offset_ns = arrival_ns - sent_ns
        return arrival_ns


class Losses:
    """DDS numbers each publisher's messages, so a skipped number is a loss."""

    def __init__(self) -> None:
        self.count: int | None = 0  # None once it cannot be known
        self._last: dict[Hashable, int] = {}

    def follow(self, publisher: Hashable | None, number: int | None, alone: bool) -> None:
        """Some middlewares give no `number`. Jazzy names no `publisher`, so it must be `alone`."""
        last = self._last.get(publisher)
        # A number that does not rise is another publisher's, which may not have been found yet.
        if not number or (publisher is None and not (alone and number > (last or 0))):
            self.count = None
            self._last.clear()
            return
        if last is not None and self.count is not None:
            self.count += max(number - last - 1, 0)
        self._last[publisher] = number
