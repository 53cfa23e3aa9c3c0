"""The signals that ask one of our processes to end."""

import signal
import sys


def ending_signals() -> list[signal.Signals]:
    """Ctrl-C, Ctrl-\\, `kill`, and a closed terminal unless `nohup` says to outlive it."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [
        signal.SIGINT,
        signal.SIGQUIT,
        signal.SIGTERM,
        *([] if under_nohup else [signal.SIGHUP]),
    ]


def unwind_on_signals() -> None:
    """Make each of them raise SystemExit, so that scratch files are removed on the way out."""
    numbers = ending_signals()

    def unwind(number: int, _: object) -> None:
        for other in numbers:  # a terminal and its shell each send SIGHUP
            signal.signal(other, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in numbers:
        signal.signal(number, unwind)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)  # a node's children start with them blocked
