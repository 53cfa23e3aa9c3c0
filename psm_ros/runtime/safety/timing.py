"""The times that the policy node and its guard agree on, and the clock that measures silence."""

from collections.abc import Callable

TICK_S = 0.02  # between heartbeats, and between checks of every rule
REPEATS = 3  # of the safe command, lest a best-effort driver miss it
HUNG_S = 0.3  # the longest that a running node may go without a heartbeat
UNSEEN_S = 0.07  # likewise, if the guard cannot see whether the node's process runs
GUARD_SILENT_S = 0.5


class AwakeClock:
    """Seconds during which this process ran. Read it at least once in each tick.

    A process that the machine has held up finds that all its inputs are old, though they are only
    waiting in their queues. On this clock, that pause is not the senders' silence.
    """

    def __init__(self, steady: Callable[[], float]) -> None:
        self._steady = steady
        self._read_s = steady()
        self._awake_s = 0.0

    def __call__(self) -> float:
        now_s = self._steady()
        self._awake_s += min(now_s - self._read_s, 2 * TICK_S)
        self._read_s = now_s
        return self._awake_s
