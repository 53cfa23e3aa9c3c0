"""Decides whether commands may be sent, and stops the robot when they may not.

Times in seconds are on a steady clock, which goes on when a simulated one does not.
"""

import math
from collections.abc import Callable

import numpy as np

from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.timeouts import REPEATS
from psm_ros.runtime.drivers import Driver
from psm_ros.runtime.safe_command import SafeCommand
from psm_ros.runtime.watchdog import Watchdog
from psm_ros.sensors.aligner import Frame


class Pilot:
    def __init__(
        self,
        driver: Driver,
        limits: Limits,
        safe: SafeCommand,
        watchdog: Watchdog,
        send: Callable[[Floats], None],
    ) -> None:
        self.driver, self.limits, self.safe, self.watchdog = driver, limits, safe, watchdog
        self._send = send
        self.armed, self.reason = False, "it has not been armed"
        self._last = self._stop = np.full(len(limits.low), np.nan)
        self._repeats, self._resting, self._stamp_ns = 0, False, 0

    def arm(self, now_s: float, clock_ns: int) -> None:
        """Sends nothing by itself."""
        if self.armed:
            raise InputError("it is armed already")
        if cause := self.watchdog.objection(now_s, clock_ns):
            raise InputError(cause)
        self._last = self._stop = self.safe.values(now_s)
        if np.isnan(self._last).any():
            raise InputError("no position to hold is known: none is measured, and none was sent")
        self.driver.restart(self._last)
        self.watchdog.start(now_s)
        self.armed, self.reason, self._repeats, self._resting = True, "", 0, True

    def disarm(self, reason: str, now_s: float) -> None:
        if self.armed:
            self.armed, self.reason, self._repeats = False, reason, REPEATS
            self._stop = self.stop_command(now_s)
            self.tick(now_s)

    def forget(self) -> None:
        """What belongs to the time before a reset, such as a goal."""
        self.driver.forget()
        self._stamp_ns = 0

    def stop_command(self, now_s: float) -> Floats:
        """A position that is being held stays as it is, or a sagging joint would creep."""
        found = self._stop if self._resting else self.safe.values(now_s)
        return np.where(np.isnan(found), self._stop, found)

    def tick(self, now_s: float) -> None:
        if self.armed and (cause := self.watchdog.fault(now_s)):
            self.disarm(cause, now_s)
        elif self._repeats:
            self._repeats -= 1
            self._emit(self._stop)

    def step(self, frame: Frame, now_s: float, clock: Callable[[], float]) -> Floats | None:
        """Command the step after a frame, if armed. Returns what was sent, or would have been."""
        if frame.first and self._stamp_ns not in (0, frame.stamp_ns):
            self.disarm("the clock jumped, or the readings broke off", now_s)
            self.forget()
        self._stamp_ns = frame.stamp_ns
        if self.armed and (cause := self.watchdog.fault(now_s)):
            self.disarm(cause, now_s)
        last = self._last if self.armed else np.array(frame.action)
        try:
            wanted = self.driver.propose(last)
        except (ArithmeticError, ValueError) as error:
            wanted = np.full_like(last, math.nan)
            self.disarm(f"the {self.driver.name} failed: {error}", now_s)
        if wanted is not None and not np.isfinite(wanted).all():
            self.disarm(f"the {self.driver.name} gave a value that is not finite", now_s)
            return None
        if self.armed and wanted is None:
            self._stop, self._resting = self.stop_command(now_s), True
            command = self._stop
        else:
            command = self.limits.apply(last if wanted is None else wanted, last)
            self._resting = False
        if self.armed and (cause := self.watchdog.fault(clock())):  # it may have been frozen since
            self.disarm(cause, clock())
        elif self.armed:
            self._emit(command)
        return command

    def _emit(self, command: Floats) -> None:
        self._last = command
        self.safe.sent(command)
        self._send(command)
