"""Keeps the last few seconds of messages, so that a new model starts with a warm belief."""

import math
from collections import deque
from contextlib import suppress

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.messages.readers import Content
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.training.settings import WINDOW

WARM_STEPS = 3 * WINDOW
LEAST, MOST = 16, 4000  # messages on each topic


class History:
    """Each topic has its own queue, so a command stays however long ago it was sent."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[tuple[int, str, int, int, Content]]] = {}
        self._count = 0

    def size_for(self, spec: Spec) -> None:
        def queue(topic: str, rate_hz: float) -> deque[tuple[int, str, int, int, Content]]:
            size = math.ceil(WARM_STEPS * spec.period_s * max(rate_hz, 1 / spec.period_s))
            return deque(self._queues.get(topic, ()), min(max(size, LEAST), MOST))

        self._queues = {s.topic: queue(s.topic, s.rate_hz) for s in spec.sources}

    def add(self, topic: str, stamp_ns: int, receive_ns: int, content: Content) -> None:
        self._count += 1
        self._queues[topic].append((self._count, topic, stamp_ns, receive_ns, content))

    def clear(self) -> None:
        for queue in self._queues.values():
            queue.clear()

    def warm(self, tracker: Tracker) -> None:
        """Run the tracker over those of the messages that it reads."""
        self.size_for(tracker.spec)
        for _, *message in sorted(entry for queue in self._queues.values() for entry in queue):
            with suppress(InputError):
                deque(tracker.take(*message), 0)  # type: ignore[arg-type]
