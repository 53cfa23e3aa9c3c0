"""Spins one node, serving its subscriptions at a fraction of an executor's cost.

rclpy's executor builds a wait set, a task and a coroutine for each message, and then wakes a
second time. This waits on the same things, takes all the messages that are there, and calls back
in the order of their arrival. Timers, services and clients are left to the executor.
"""

import time
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation

from psm_ros.nodes.ros.arrivals import Arrivals, Looks
from psm_ros.runtime.tracking.pace import Pace

LOOK_NS = 5_000_000  # the longest that a timer or a service goes unseen
OTHERS = ("timer", "service", "client")
FULL = 100  # messages taken from one queue in one round

type Taken = tuple[int, Callable[..., None], Any]  # the arrival, the callback and its arguments


class _NotForTheExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class DirectExecutor:
    """The node's `caught_up` is called after each round.

    Its subscriptions take plain messages. A raw one takes the bytes and rclpy's details.
    """

    def __init__(self, node: Any, executor: Any, pace: Pace) -> None:
        self._node, self._executor, self._pace = node, executor, pace
        self.guard = node.create_guard_condition(lambda: None)  # ends a wait, from any thread
        self._group = _NotForTheExecutor()
        self._entities: list[list[Any]] = []
        self._wait_set: Any = None
        self._looked_ns, self._busy = 0, False
        self._later: list[Taken] = []
        self._looks = Looks()
        self._arrivals: dict[Any, Arrivals] = {}

    def spin_once(self) -> None:
        if self._wait_set is None:
            self._build()
        wait_set, (subscriptions, timers, services, clients) = self._wait_set, self._entities
        wait_set.clear_entities()
        wait_set.add_guard_condition(self.guard.handle)
        for subscription in subscriptions:
            wait_set.add_subscription(subscription.handle)
        # Each thing waited on delays the wake-up, so at high rates most waits leave the rest out.
        if (now_ns := time.monotonic_ns()) - self._looked_ns > LOOK_NS or not self._busy:
            self._looked_ns = now_ns
            for timer in timers:
                wait_set.add_timer(timer.handle)
            for service in services:
                wait_set.add_service(service.handle)
            for client in clients:
                wait_set.add_client(client.handle)
        wait_set.wait(0 if self._later else -1 if self._looked_ns == now_ns else LOOK_NS)
        self._looks.add(woken_ns := time.time_ns())
        self._busy = time.monotonic_ns() - now_ns < LOOK_NS // 2
        if (ready := wait_set.get_ready_entities("subscription")) or self._later:
            self._serve([s for s in subscriptions if s.handle.pointer in ready], woken_ns)
        if self._looked_ns == now_ns and any(map(wait_set.get_ready_entities, OTHERS)):
            self._wait_set, self._busy = None, False  # a callback may change what to wait on
            self._executor.spin_once(timeout_sec=0)

    def _serve(self, ready: list[Any], cut_ns: int) -> None:
        """Messages that come during the taking wait for the next round, lest they overtake."""
        taken, self._later = self._later, []
        found = [self._take(subscription, cut_ns) for subscription in ready]
        if taken or any(len(messages) > 1 for messages in found):
            found += [
                self._take(other, cut_ns) for other in self._entities[0] if other not in ready
            ]
        for messages in found:
            taken += messages
        taken.sort(key=itemgetter(0))
        self._pace.begin(any(len(messages) >= FULL for messages in found))
        for self._pace.arrival_ns, callback, arguments in taken:
            callback(*arguments)
        self._pace.end()
        self._node.caught_up()

    def _take(self, subscription: Any, cut_ns: int) -> list[Taken]:
        take, depth = subscription.handle.take_message, subscription.qos_profile.depth
        kind, raw, arrivals = subscription.msg_type, subscription.raw, self._arrivals[subscription]
        messages: list[Taken] = []
        for _ in range(max(FULL, depth)):
            taking_ns = time.time_ns()
            if not (found := take(kind, raw)):
                break
            # Of /clock only the newest is kept, so it goes first, or time would lag.
            arrival_ns = arrivals.of(found[1], taking_ns) if depth > 1 else 0
            noted_ns = found[1].get("received_timestamp") or 0
            late = arrival_ns and (arrival_ns > cut_ns or cut_ns < noted_ns < taking_ns)
            message = arrival_ns, subscription.callback, found if raw else found[:1]
            (self._later if late else messages).append(message)
        return messages

    def _build(self) -> None:
        node = self._node
        self._later = [
            m for m in self._later if any(m[1] is s.callback for s in node.subscriptions)
        ]
        self._entities = [[*node.subscriptions], [*node.timers], [*node.services], [*node.clients]]
        self._arrivals = {
            s: self._arrivals.get(s) or Arrivals(self._looks) for s in self._entities[0]
        }
        for subscription in self._entities[0]:
            subscription.callback_group = self._group
        subscriptions, timers, services, clients = map(len, self._entities)
        self._wait_set = rclpy_implementation.WaitSet(
            subscriptions, 1, timers, clients, services, 0, node.context.handle
        )
