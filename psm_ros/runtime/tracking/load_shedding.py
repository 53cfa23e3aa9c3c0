"""Load shedding: keeps a filter current when its messages come faster than it can work.

A *round* is all the messages that were waiting. Its cost is counted in the thread's own time, so
after a stall that was not the filter's doing it catches up without leaving anything out.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

PREDICTIONS_S = 0.01  # of work in one round, after which only its last step gets predictions
SHED_S = 0.05  # of other work than predicting, after which its other steps are not filtered
SHOWN_S = 2.0  # for which the warning stays


class LoadShedder:
    def __init__(self) -> None:
        self.arrival_ns = 0  # of the message in hand by the system's clock, if known
        self.skipped_predictions = self.shed_steps = 0
        self._began_s = math.inf
        self._steps = 0  # in this round
        self._predicting_s = 0.0  # likewise
        self._remedy = ""
        self._overloaded_s = -math.inf

    def begin(self, full: bool) -> None:
        self._began_s = time.thread_time()
        self._steps = 0
        self._predicting_s = 0.0
        if full:
            self._warn("a queue was full, so messages may be lost")

    def end(self) -> None:
        self._began_s = math.inf
        self.arrival_ns = 0

    def excuse(self, since_s: float) -> None:
        """Do not count the work since this thread time, as it will not recur with each step."""
        self._began_s += time.thread_time() - since_s

    @contextmanager
    def predicting(self) -> Iterator[None]:
        """However long a prediction takes, it costs only other predictions, and never a step."""
        start_s = time.thread_time()
        yield
        self._predicting_s += time.thread_time() - start_s

    def skips_step(self) -> bool:
        """Whether to leave out the step in hand. The first of a round is always taken."""
        self._steps += 1
        if self._steps == 1 or time.thread_time() - self._began_s - self._predicting_s < SHED_S:
            return False
        self.shed_steps += 1
        self._warn("steps are left out, and the belief restarts after each gap")
        return True

    def skips_predictions(self) -> bool:
        """Whether the step in hand must do without its predictions."""
        if self._steps <= 1 or time.thread_time() - self._began_s < PREDICTIONS_S:
            return False
        self.skipped_predictions += 1
        if not self.warning(time.monotonic()):
            self._warn("predictions are made for the newest step only")
        return True

    def warning(self, now_s: float) -> str:
        return f"overloaded: {self._remedy}" if now_s - self._overloaded_s < SHOWN_S else ""

    def _warn(self, remedy: str) -> None:
        self._remedy = remedy
        self._overloaded_s = time.monotonic()
