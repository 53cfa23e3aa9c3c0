"""Puts every topic's messages on one time line: the stamps of the lead sensor.

Receive times serve only to relate clocks, so a stamped recording gives the same times at any
playback speed and under any network jitter. All times are integer nanoseconds.
"""

from collections import deque

SAME_CLOCK_NS = 100_000_000  # a smaller offset is taken for latency, and the stamp is believed
JUMP_NS = 250_000_000  # a node's own clock that goes back by more has been reset
JUMP_MESSAGES = 3  # the fewest impossible stamps in a row that can mean a jump of the clock
OFFSET_MESSAGES = 15


class LeadClock:
    """Follows the lead sensor's stamps, and tells what its clock showed at a receive time."""

    def __init__(self, period_ns: int, patience_ns: int, gap_ns: int) -> None:
        self._period_ns = period_ns
        self._patience_ns = patience_ns
        self._gap_ns = gap_ns
        self.started = False
        self._time_ns = self._receive_ns = 0
        # Fading sums of both clocks' steps. Their ratio is the speed of a simulator or a playback.
        self._advanced = self._elapsed = 4.0 * period_ns
        self.outliers = 0  # impossible stamps in a row
        self._first_outlier_ns = 0  # when the first of them arrived
        self._ahead_ns = 0  # of the last stamp over its receive time

    def time_of(self, stamp_ns: int, receive_ns: int) -> int:
        """A stray message without a stamp is put on the clock of those that have one."""
        return stamp_ns or (receive_ns and receive_ns + self._ahead_ns)

    def has_jumped(self, receive_ns: int) -> bool:
        """Late messages come in a burst. After a jump, impossible stamps keep coming."""
        lasting = abs(receive_ns - self._first_outlier_ns) >= self._patience_ns
        many = self.outliers * self._period_ns >= 2 * self._gap_ns  # if receive times stand still
        return self.outliers >= JUMP_MESSAGES and (lasting or many)

    def may_have_jumped(self, receive_ns: int) -> bool:
        """Whether a jump may yet be confirmed. It cannot if the lead sensor has fallen silent."""
        recent = abs(receive_ns - self._first_outlier_ns) < 2 * self._patience_ns
        return self.outliers > 0 and recent

    def estimate(self, receive_ns: int) -> int:
        # A receive time of zero comes from a simulated clock that has not started.
        elapsed = receive_ns - self._receive_ns if receive_ns and self._receive_ns else 0
        return self._time_ns + round(elapsed * self._advanced / self._elapsed)

    def too_early(self, time_ns: int, receive_ns: int, now_ns: int) -> bool:
        """Whether a message claims a time that cannot have come yet."""
        reach = self._patience_ns + 2 * self._period_ns
        return time_ns > now_ns + reach and time_ns > self.estimate(receive_ns) + reach

    def follow(self, time_ns: int, receive_ns: int, now_ns: int) -> bool:
        """Take a lead message's time, unless it is impossible."""
        if self.started:
            advanced = time_ns - self._time_ns
            elapsed = receive_ns - self._receive_ns
            if advanced < -self._patience_ns or self.too_early(time_ns, receive_ns, now_ns):
                self._first_outlier_ns = self._first_outlier_ns if self.outliers else receive_ns
                self.outliers += 1
                return False
            self.outliers = 0
            if advanced <= 0:
                return True
            if 0 <= elapsed < self._gap_ns and advanced < self._gap_ns:
                self._advanced = 0.98 * self._advanced + advanced
                self._elapsed = 0.98 * self._elapsed + elapsed + 1e-3 * advanced  # never zero
        self.started = True
        self._time_ns = time_ns
        self._receive_ns = receive_ns
        self._ahead_ns = time_ns - receive_ns if receive_ns else 0
        return True


class OtherClock:
    """Another topic's offset from the lead clock.

    The offset measured in training is kept for as long as recent messages agree with it, because
    a fixed number makes a live run repeat a replay exactly.
    """

    def __init__(self, recorded_ns: int, tolerance_ns: int) -> None:
        self._recorded_ns = self._offset_ns = recorded_ns
        self._tolerance_ns = tolerance_ns
        self._recent: deque[int] = deque(maxlen=OFFSET_MESSAGES)

    def place(self, stamp_ns: int, lead_time_ns: int) -> int:
        """The stamp on the lead clock, which showed about `lead_time_ns` on arrival."""
        self._recent.append(stamp_ns - lead_time_ns)
        seen = sorted(self._recent)[(len(self._recent) - 1) // 2]
        tolerance = self._tolerance_ns + SAME_CLOCK_NS // len(self._recent)
        if abs(seen - self._recorded_ns) <= tolerance:
            self._offset_ns = self._recorded_ns
        elif abs(seen - self._offset_ns) > tolerance or len(self._recent) < OFFSET_MESSAGES:
            self._offset_ns = seen
        return stamp_ns if abs(self._offset_ns) < SAME_CLOCK_NS else stamp_ns - self._offset_ns
