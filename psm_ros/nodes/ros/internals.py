"""All that uses rclpy's undocumented insides: a faster executor, and the parameter overrides.

rclpy's executor builds a wait set, a task and a coroutine for each message, and then wakes a
second time. `DirectExecutor` waits on the same things, takes all the messages that are there, and
calls back in the order of their arrival. Timers, services and clients are left to rclpy's.
"""

import time
from collections.abc import Callable
from operator import itemgetter
from pkgutil import resolve_name

from builtin_interfaces.msg import Time
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import Executor
from rclpy.guard_condition import GuardCondition
from rclpy.node import Node
from rclpy.subscription import Subscription

from psm_ros.nodes.ros.arrivals import Arrivals, Wakeups

BINDINGS = "rclpy.impl.implementation_singleton:rclpy_implementation"
ENTITIES = ("subscription", "guard_condition", "timer", "service", "client")
EXECUTOR_NAMES = [
    *(f"{BINDINGS}.WaitSet.{name}" for name in ("clear_entities", "wait", "get_ready_entities")),
    *(f"{BINDINGS}.WaitSet.add_{name}" for name in ENTITIES),
    *(f"{BINDINGS}.Subscription.{name}" for name in ("take_message", "pointer")),
    *(f"rclpy.{name}:{name.title().replace('_', '')}.handle" for name in (*ENTITIES, "context")),
]
SUBSCRIPTION_FIELDS = ["msg_type", "raw", "qos_profile", "callback", "callback_group"]
OVERRIDES = "_parameter_overrides"

POLL_NS = 5_000_000  # the longest that a timer or a service goes unseen
FULL = 100  # messages taken from one queue in one round

type Taken = tuple[int, Subscription, tuple]  # the arrival, and the arguments for its callback


def parameter_overrides(node: Node) -> set[str]:
    """The parameters that the user gave. Without these, a misspelt limit would go unnoticed."""
    if not hasattr(node, OVERRIDES):
        raise SystemExit(f"error: cannot check the parameters: this rclpy lacks Node.{OVERRIDES}")
    return set(getattr(node, OVERRIDES))


def choose_spin(node: Node, executor: Executor, wake: GuardCondition) -> Callable[[], None]:
    """The function that spins the node once: a `DirectExecutor`'s, if it has a `shedder`."""
    if not hasattr(node, "shedder"):
        return executor.spin_once
    caught_up = getattr(node, "caught_up", lambda: None)
    if not (missing := _missing_names(node)):
        return DirectExecutor(node, executor, wake, caught_up).spin_once
    cause = f"this rclpy lacks {', '.join(missing)}"
    if getattr(node, "must_keep_up", False):
        raise SystemExit(f"error: {cause}, without which this node could act on old readings")
    node.get_logger().warning(
        f"{cause}, so the node runs on rclpy's own executor. "
        "That is slower, takes a backlog out of order, and cannot report or shed an overload"
    )

    def spin_once() -> None:
        executor.spin_once()
        caught_up()

    return spin_once


def _missing_names(node: Node) -> list[str]:
    sample = node.create_subscription(Time, "~/_sample", id, 1)
    missing = [f"Subscription.{name}" for name in SUBSCRIPTION_FIELDS if not hasattr(sample, name)]
    node.destroy_subscription(sample)
    for name in EXECUTOR_NAMES:
        try:
            resolve_name(name)
        except (ImportError, AttributeError):
            missing.append(name)
    return missing


class _NotForRclpy(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class DirectExecutor:
    """For a node with a `shedder`. Only a raw subscription's callback gets the message info."""

    def __init__(
        self, node: Node, executor: Executor, wake: GuardCondition, caught_up: Callable[[], None]
    ) -> None:
        """`wake` ends a wait, and `caught_up` is called after each round of messages."""
        self._node = node
        self._executor = executor
        self._wake = wake
        self._caught_up = caught_up
        self._new_wait_set = resolve_name(BINDINGS).WaitSet
        self._group = _NotForRclpy()
        self._polled_ns = 0
        self._busy = False
        self._deferred: list[Taken] = []
        self._wakeups = Wakeups()
        self._arrivals: dict[Subscription, Arrivals] = {}
        self._build()

    def spin_once(self) -> None:
        wait_set = self._wait_set
        wait_set.clear_entities()
        wait_set.add_guard_condition(self._wake.handle)
        for subscription in self._arrivals:
            wait_set.add_subscription(subscription.handle)
        # Each thing waited on delays the wake-up, so at high rates most waits leave the rest out.
        now_ns = time.monotonic_ns()
        wait_on_all = now_ns - self._polled_ns > POLL_NS or not self._busy
        if wait_on_all:
            self._polled_ns = now_ns
            for add, handle in self._others:
                add(handle)
        timeout_ns = -1 if wait_on_all else POLL_NS
        wait_set.wait(0 if self._deferred else timeout_ns)
        woken_ns = time.time_ns()
        self._wakeups.add(woken_ns)
        self._busy = time.monotonic_ns() - now_ns < POLL_NS // 2
        if (ready := wait_set.get_ready_entities("subscription")) or self._deferred:
            self.serve([s for s in self._arrivals if s.handle.pointer in ready], woken_ns)
        if wait_on_all and any(map(wait_set.get_ready_entities, ("timer", "service", "client"))):
            self._busy = False
            self._executor.spin_once(timeout_sec=0)
            self._build()  # a callback may have changed what to wait on

    def serve(self, ready: list[Subscription], cut_ns: int) -> None:
        """One round. Messages that came after `cut_ns` wait for the next, lest they overtake."""
        batches = [self._take(subscription, cut_ns) for subscription in ready]
        if self._deferred or any(len(due) > 1 for due, _ in batches):
            batches += [self._take(s, cut_ns) for s in self._arrivals if s not in ready]
        messages = self._deferred
        self._deferred = []
        full = False
        for due, late in batches:
            messages += due
            self._deferred += late
            full |= len(due) + len(late) >= FULL
        messages.sort(key=itemgetter(0))
        shedder = self._node.shedder
        shedder.begin(full)
        for shedder.arrival_ns, subscription, arguments in messages:
            subscription.callback(*arguments)
        shedder.end()
        self._caught_up()

    def _take(self, subscription: Subscription, cut_ns: int) -> tuple[list[Taken], list[Taken]]:
        """Empty a queue. Returns the messages that came up to `cut_ns`, and the later ones."""
        take = subscription.handle.take_message
        estimate = self._arrivals[subscription].estimate
        depth = subscription.qos_profile.depth
        due: list[Taken] = []
        late: list[Taken] = []
        for _ in range(max(FULL, depth)):
            taking_ns = time.time_ns()
            if not (found := take(subscription.msg_type, subscription.raw)):
                break
            arguments = found if subscription.raw else found[:1]
            if depth <= 1:  # Of /clock only the newest is kept. It goes first, or time would lag.
                due.append((0, subscription, arguments))
                continue
            received_ns = found[1].get("received_timestamp") or 0
            arrival_ns = estimate(found[1].get("source_timestamp"), received_ns, taking_ns)
            is_late = arrival_ns > cut_ns or cut_ns < received_ns < taking_ns
            (late if is_late else due).append((arrival_ns, subscription, arguments))
        return due, late

    def _build(self) -> None:
        node = self._node
        self._arrivals = {
            s: self._arrivals.get(s) or Arrivals(self._wakeups) for s in node.subscriptions
        }
        self._deferred = [taken for taken in self._deferred if taken[1] in self._arrivals]
        for subscription in self._arrivals:
            subscription.callback_group = self._group
        others = {"timer": [*node.timers], "client": [*node.clients], "service": [*node.services]}
        sizes = map(len, others.values())
        self._wait_set = self._new_wait_set(len(self._arrivals), 1, *sizes, 0, node.context.handle)
        self._others = [
            (getattr(self._wait_set, f"add_{kind}"), entity.handle)
            for kind, entities in others.items()
            for entity in entities
        ]
