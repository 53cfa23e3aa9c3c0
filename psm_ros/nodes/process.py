"""What every node's executable does around its node."""

import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from psm_ros.core.errors import InputError

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(node_path: str) -> None:
    """Spin the node class at `module:name` until a signal, or until it raises SystemExit.

    It may have a static `before_init`, and a `close` that is called while it can still publish. One
    with a `pace` is spun by a `Pump`.
    """
    # Set before NumPy loads: a thread for each core would starve the robot's other processes.
    for variable in (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ):
        os.environ[variable] = "1"
    stop = _Stop()
    try:
        _spin(pkgutil.resolve_name(node_path), stop)
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: {sys.executable} cannot import {error.name}. Activate the environment that "
            "has psm_ros's Python dependencies, and source the workspace's setup file."
        )
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


class _Stop:
    """Takes SIGINT and SIGTERM on a thread of their own.

    rclpy's handlers would end the context before clean-up, and Python's would raise at any line,
    but only once the executor's wait returned.
    """

    def __init__(self) -> None:
        self.action: Callable[[], Any] = lambda: os._exit(0)  # nothing to clean up yet
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # a shell's background jobs ignore SIGINT
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        signal.sigwait(SIGNALS)
        self.action()


def _spin(make_node: Callable[[], Any], stop: _Stop) -> None:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from psm_ros.nodes.pump import Pump

    getattr(make_node, "before_init", lambda: None)()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        stopped = threading.Event()
        pump = Pump(node, executor, node.pace) if hasattr(node, "pace") else None

        def interrupt() -> None:
            if pump:
                stopped.set()
                pump.guard.trigger()
            else:
                executor.create_task(stopped.set)

        stop.action = interrupt
        try:
            while not stopped.is_set():
                (pump or executor).spin_once()
        finally:
            getattr(node, "close", lambda: None)()
            executor.shutdown()
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
