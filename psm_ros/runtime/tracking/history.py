"""Keeps the last few seconds of messages, so that a new model starts with a warm belief."""

import itertools
import math
from collections import deque
from contextlib import suppress

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.messages.readers import Content
from psm_ros.runtime.tracking.tracker import Tracker

WARM_STEPS = 60
MIN_MESSAGES = 16  # on each topic
MAX_MESSAGES = 4000


class History:
    """Each topic has its own queue, so a command stays however long ago it was sent."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[tuple[int, tuple[str, int, int, Content]]]] = {}
        self._order = itertools.count()

    def size_for(self, spec: Spec) -> None:
        old = self._queues
        self._queues = {}
        for source in spec.sources:
            size = math.ceil(WARM_STEPS * spec.period_s * max(source.rate_hz, 1 / spec.period_s))
            size = min(max(size, MIN_MESSAGES), MAX_MESSAGES)
            self._queues[source.topic] = deque(old.get(source.topic, ()), size)

    def add(self, topic: str, stamp_ns: int, receive_ns: int, content: Content) -> None:
        self._queues[topic].append((next(self._order), (topic, stamp_ns, receive_ns, content)))

    def clear(self) -> None:
        for queue in self._queues.values():
            queue.clear()

    def warm(self, tracker: Tracker) -> None:
        """Run the tracker over those of the messages that it reads."""
        self.size_for(tracker.spec)
        for _, message in sorted(itertools.chain(*self._queues.values())):
            with suppress(InputError):
                list(tracker.take(*message))
