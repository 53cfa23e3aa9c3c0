"""The signals that ask one of our processes to end."""

import ctypes
import signal
import sys

PR_SET_PDEATHSIG = 1


def ending_signals() -> list[signal.Signals]:
    """Ctrl-C, Ctrl-\\, `kill`, and a closed terminal unless `nohup` says to outlive it."""
    numbers = [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM]
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return numbers if under_nohup else [*numbers, signal.SIGHUP]


def end_with_parent() -> None:
    """Have the kernel send this process SIGTERM when its parent ends, however that happens."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGTERM))


def unwind_on_signals() -> None:
    """Make the ending signals raise SystemExit, so that scratch files are removed on exit."""
    numbers = ending_signals()

    def unwind(number: int, _: object) -> None:
        for other in numbers:  # a terminal and its shell each send SIGHUP
            signal.signal(other, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in numbers:
        signal.signal(number, unwind)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)  # a node's children start with them blocked
