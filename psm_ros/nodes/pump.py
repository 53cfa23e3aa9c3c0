"""Spins one node, serving its subscriptions at a fraction of an executor's cost.

rclpy's executor builds a wait set, a task and a coroutine for each message, and then wakes a
second time. This waits on the same things, takes all the messages that are there, and calls back
in the order of their arrival. Timers and services are left to the executor.
"""

import time
from operator import itemgetter
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation

from psm_ros.runtime.pace import Pace

LOOK_NS = 5_000_000  # the longest that a timer or a service goes unseen
FULL = 100  # messages taken from one queue in one round


class Pump:
    """The node's subscriptions take plain messages, and its `caught_up` is called after a round."""

    def __init__(self, node: Any, executor: Any, pace: Pace) -> None:
        self._node, self._executor, self._pace = node, executor, pace
        self.guard = node.create_guard_condition(lambda: None)  # ends a wait, from any thread
        self._entities: list[list[Any]] = []
        self._wait_set: Any = None
        self._looked_ns, self._busy = 0, False

    def spin_once(self) -> None:
        if self._wait_set is None:
            self._build()
        wait_set, (subscriptions, timers, services) = self._wait_set, self._entities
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
        wait_set.wait(-1 if self._looked_ns == now_ns else LOOK_NS)
        self._busy = time.monotonic_ns() - now_ns < LOOK_NS // 2
        if ready := wait_set.get_ready_entities("subscription"):
            self._serve([s for s in subscriptions if s.handle.pointer in ready])
        if wait_set.get_ready_entities("timer") or wait_set.get_ready_entities("service"):
            self._wait_set, self._busy = None, False  # a callback may change what to wait on
            self._executor.spin_once(timeout_sec=0)

    def _serve(self, subscriptions: list[Any]) -> None:
        taken, full = [], False
        for subscription in subscriptions:
            take, depth = subscription.handle.take_message, subscription.qos_profile.depth
            for _ in range(max(FULL, depth)):
                if (found := take(subscription.msg_type, False)) is None:
                    break
                # Of /clock only the newest is kept, so it goes first, or time would lag.
                arrival_ns = found[1].get("received_timestamp", 0) * (depth > 1)
                taken.append((arrival_ns, subscription.callback, found[0]))
            else:
                full = True
        taken.sort(key=itemgetter(0))
        self._pace.begin(full)
        for self._pace.arrival_ns, callback, message in taken:
            callback(message)
        self._pace.end()
        self._node.caught_up()

    def _build(self) -> None:
        node = self._node
        self._entities = [[*node.subscriptions], [*node.timers], [*node.services]]
        subscriptions, timers, services = map(len, self._entities)
        self._wait_set = rclpy_implementation.WaitSet(
            subscriptions, 1, timers, 0, services, 0, node.context.handle
        )
