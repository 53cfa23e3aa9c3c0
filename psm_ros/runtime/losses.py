"""Counts the messages that were published and never arrived."""

from collections.abc import Hashable


class Losses:
    """DDS numbers each publisher's messages, so a skipped number is a loss."""

    def __init__(self) -> None:
        self.count = 0
        self._last: dict[Hashable, int] = {}

    def follow(self, publisher: Hashable, number: int) -> None:
        self.count += max(number - self._last.get(publisher, number) - 1, 0)
        self._last[publisher] = number
