"""Runs a node as a process: its threads, signals, executor and exit status."""

import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import remove_scratch
from psm_ros.core.processes.identity import LAUNCHER, Life, life_of
from psm_ros.core.processes.signals import end_with_parent, ending_signals
from psm_ros.core.processes.workers import ONE_THREAD


def run(node_path: str) -> None:
    """Spin the node class at `module:name` until a signal, or until it raises SystemExit.

    It may have a static `before_init`, a `suspend` that is called before Ctrl-Z takes effect, and a
    `close` that is called while it can still publish. One with a `shedder` gets a `DirectExecutor`,
    and may have a `caught_up` that is called after each round of messages.
    """
    # Set before NumPy loads: a thread for each core would starve the robot's other processes.
    os.environ.update(ONE_THREAD, OPENCV_FOR_THREADS_NUM="1")
    signals = _Signals()
    # `ros2 launch` leaves its nodes running if it gets SIGTERM, SIGQUIT or SIGKILL.
    if launcher := os.environ.get(LAUNCHER):
        end_with_parent()
        if life_of(launcher) is Life.ENDED:
            sys.exit(0)
    try:
        _spin(pkgutil.resolve_name(node_path), signals)
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: {sys.executable} cannot import {error.name}. Activate the environment that "
            "has psm_ros's Python dependencies, and source the workspace's setup file."
        )
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


class _Signals:
    """Takes the signals that end or suspend the process, on a thread of their own.

    rclpy's handlers would end the context before clean-up, and Python's would raise at any line,
    but only once the executor's wait returned.
    """

    def __init__(self) -> None:
        self.handle: Callable[[int], None] = _act_at_once  # there is no node to clean up yet
        self._numbers = [*ending_signals(), signal.SIGTSTP]
        for number in self._numbers:
            signal.signal(number, signal.SIG_DFL)  # a shell's background jobs ignore SIGINT
        # SIGCONT still resumes the process. It then stays pending, which shows that it was stopped.
        signal.pthread_sigmask(signal.SIG_BLOCK, [*self._numbers, signal.SIGCONT])
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        while True:
            number = signal.sigwait(self._numbers)
            self.handle(number)


def _act_at_once(number: int) -> None:
    if number != signal.SIGTSTP:
        remove_scratch()
        os._exit(0)
    if signal.SIGCONT not in signal.sigpending():  # else it has been resumed already
        os.kill(os.getpid(), signal.SIGSTOP)


def _spin(make_node: Callable[[], Any], signals: _Signals) -> None:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from psm_ros.nodes.ros.internals import choose_spin

    getattr(make_node, "before_init", lambda: None)()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        wake = node.create_guard_condition(lambda: None)  # ends a wait, from any thread
        spin_once = choose_spin(node, executor, wake)
        received: SimpleQueue[int] = SimpleQueue()

        def interrupt(number: int) -> None:
            if number == signal.SIGTSTP and not hasattr(node, "suspend"):
                _act_at_once(number)
                return
            received.put(number)
            wake.trigger()

        signals.handle = interrupt
        try:
            while True:
                while received.empty():
                    spin_once()
                if received.get() != signal.SIGTSTP:
                    break
                node.suspend()
                _act_at_once(signal.SIGTSTP)
        finally:
            signals.handle = lambda _: None  # it is ending already
            getattr(node, "close", lambda: None)()
            executor.shutdown()
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
