"""Tells our own commands, as they come back on their topics, from anyone else's.

Not every middleware names a message's publisher, so ours are known by their values. Each one that
was sent accounts for one that is heard, which catches even a sender of the very same values.
"""

import math
from collections import defaultdict, deque

from psm_ros.data.messages.orientation import Values
from psm_ros.data.messages.readers import Content
from psm_ros.data.messages.trajectories import Trajectory
from psm_ros.runtime.safety.commands import Messages

IN_FLIGHT = 200  # messages that may be on their way back
QUIET_S = 0.15  # after which another sender is taken to have finished
RELAY_S = 2.0  # that a smoother may lag behind us
RELAY_SLACK = 0.1  # of the span of our recent values,
LEAST_SLACK = 0.01  # and at least this much in their units


def final_values(content: Content) -> tuple[Values, float]:
    """A message's values, and the seconds that a command takes. A trajectory's are its end."""
    if not isinstance(content, Trajectory):
        return content if isinstance(content, dict) else {}, 0.0
    columns = content.columns.items()
    values = {name: column[-1 if name.startswith("position.") else 0] for name, column in columns}
    return values, max(content.times_s, default=0.0)


class Senders:
    def __init__(self, period_s: float) -> None:
        steps = math.ceil(RELAY_S / period_s)
        self._expected: dict[str, deque[Values]] = defaultdict(lambda: deque(maxlen=IN_FLIGHT))
        self._recent: dict[str, deque[Values]] = defaultdict(lambda: deque(maxlen=steps))
        self._other = ""
        self._busy_until_s = -math.inf

    def sent(self, messages: Messages) -> None:
        for topic, values in messages.items():
            self._expected[topic].append(values)
            self._recent[topic].append(values)

    def is_ours(self, topic: str, heard: Values) -> bool:
        """Whether we sent this message. If so, any of ours from before it were lost."""
        expected = self._expected[topic]
        for index, values in enumerate(expected):
            if all(heard.get(name) == value for name, value in values.items()):
                for _ in range(index + 1):
                    expected.popleft()
                return True
        return False

    def may_be_relayed(self, topic: str, heard: Values) -> bool:
        """Whether a mux or a smoother may have blended this message from our recent commands."""
        recent = self._recent[topic]
        if not recent or heard.items() >= recent[-1].items():
            return True
        for name in recent[-1].keys() & heard.keys():
            ours = [values[name] for values in recent if name in values]
            slack = max(RELAY_SLACK * (max(ours) - min(ours)), LEAST_SLACK)
            if not min(ours) - slack <= heard[name] <= max(ours) + slack:
                return False
        return True

    def heard_other(self, topic: str, due_s: float) -> None:
        """`due_s` is when that command will have been carried out."""
        self._other = topic
        self._busy_until_s = due_s + QUIET_S

    def objection(self, now_s: float) -> str:
        """Why the node must not arm, if there is a reason."""
        return f"another sender is using {self._other}" if now_s < self._busy_until_s else ""
