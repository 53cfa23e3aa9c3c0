"""Counts the messages on one topic that were published and never arrived."""

from collections.abc import Hashable


class Losses:
    """DDS numbers each publisher's messages, so a skipped number is a loss."""

    def __init__(self) -> None:
        self.count: int | None = 0  # None once it cannot be known
        self._last: dict[Hashable, int] = {}

    def follow(self, publisher: Hashable | None, number: int | None, alone: bool) -> None:
        """Some middlewares give no `number`. Jazzy names no `publisher`, so it must be `alone`."""
        last = self._last.get(publisher)
        # A number that does not rise is another publisher's, which may not have been found yet.
        if not number or (publisher is None and not (alone and number > (last or 0))):
            self.count = None
            self._last.clear()
            return
        if last is not None and self.count is not None:
            self.count += max(number - last - 1, 0)
        self._last[publisher] = number
