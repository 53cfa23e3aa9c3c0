"""Matches a subscription to the publishers that a topic has now."""

from collections.abc import Callable
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy


class Offer(NamedTuple):
    type: str
    reliable: bool  # all publishers of that type are
    alone: bool = True


def offer_on(
    node: Node, name: str, preferred: str, usable: Callable[[str], bool] = bool
) -> Offer | None:
    """None while the topic has no publisher of a usable type."""
    publishers = node.get_publishers_info_by_topic(name)
    if not (kinds := sorted(p.topic_type for p in publishers if usable(p.topic_type))):
        return None
    kind = preferred if preferred in kinds else kinds[0]
    policies = [p.qos_profile.reliability for p in publishers if p.topic_type == kind]
    return Offer(kind, set(policies) == {ReliabilityPolicy.RELIABLE}, len(policies) == 1)


def reliability(reliable: bool) -> ReliabilityPolicy:
    return ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
