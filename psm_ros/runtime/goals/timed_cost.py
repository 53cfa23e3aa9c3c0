"""Runs a user's cost so that one that stalls cannot keep the robot moving."""

import threading
from concurrent.futures import Future

from psm_ros.control.planning.costs import Cost
from psm_ros.control.planning.trajectories import Trajectories
from psm_ros.core.episode import Floats

STALL_S = 0.15  # which is less than a guard waits for a node


class TimedCost:
    """Each call has a thread, which is left behind if it does not answer in time."""

    def __init__(self, cost: Cost) -> None:
        self._cost = cost
        self._answer: Future[Floats] | None = None

    def __call__(self, paths: Trajectories) -> Floats:
        if self._answer and not self._answer.done():
            raise TimeoutError("it has still not come back from an earlier call")
        self._answer = answer = Future[Floats]()
        threading.Thread(target=self._work, args=(paths, answer), daemon=True).start()
        try:
            answer.exception(STALL_S)
        except TimeoutError:
            raise TimeoutError(f"it stalled for {STALL_S} s") from None
        return answer.result()

    def _work(self, paths: Trajectories, answer: Future[Floats]) -> None:
        try:
            answer.set_result(self._cost(paths))
        except BaseException as error:  # even an exit must end only the goal
            answer.set_exception(
                error if isinstance(error, Exception) else RuntimeError(repr(error))
            )
