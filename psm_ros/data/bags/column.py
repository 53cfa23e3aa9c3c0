"""One field of many messages, which code written for one message takes for a number."""

from typing import Any

import numpy as np


class Column(np.ndarray[Any, Any]):
    def __bool__(self) -> bool:
        """A test must come out the same for all the messages."""
        if 0 < (count := np.count_nonzero(self)) < self.size:
            raise ValueError("the messages differ")
        return bool(count)
