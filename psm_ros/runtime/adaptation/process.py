"""The process behind `runtime.adapter`. It ends with its standard input."""

import os
import pickle
import sys
from contextlib import suppress

from psm_ros.runtime.adaptation.improve import improved


def main() -> None:
    """Both ends of the pipe are this package's, so pickles are safe here."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    running = original = pickle.load(requests)
    with suppress(EOFError, BrokenPipeError):
        while True:
            better = improved(original, running, *pickle.load(requests))
            running = better or running
            pickle.dump(better, answers)
            answers.flush()


if __name__ == "__main__":
    main()
