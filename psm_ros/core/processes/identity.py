"""Names a process so that another one can see at once whether it has ended or been suspended."""

import os
import signal
from enum import Enum, auto
from functools import cache
from pathlib import Path

LAUNCHER = "PSM_LAUNCHER"  # an environment variable: the identity of the launch that owns a node


class Life(Enum):
    RUNNING = auto()
    SUSPENDED = auto()
    ENDED = auto()
    UNSEEN = auto()  # it is on another machine or in another container


def own_identity() -> str:
    """The start time tells this process from a later one with the same number."""
    return f"{_pid_namespace()} {os.getpid()} {_status(os.getpid())[1]}"


def life_of(identity: str) -> Life:
    namespace, _, rest = identity.partition(" ")
    pid, _, started = rest.partition(" ")
    if namespace != _pid_namespace() or not pid.isdecimal():
        return Life.UNSEEN
    try:
        state, found = _status(int(pid))
    except PermissionError:
        return Life.UNSEEN
    except OSError:
        return Life.ENDED
    if found != started or state in "ZX":
        return Life.ENDED
    return Life.SUSPENDED if state == "T" else Life.RUNNING


def interruption() -> str:
    """A reason to stop, or "": this process was suspended since the last call, or its launch is.

    A node keeps SIGCONT blocked, so that each one stays pending until it is taken here.
    """
    if signal.sigtimedwait([signal.SIGCONT], 0):
        return "the node was suspended"
    life = life_of(os.environ.get(LAUNCHER, ""))
    return f"its launch is {life.name.lower()}" if life in (Life.SUSPENDED, Life.ENDED) else ""


@cache
def _pid_namespace() -> str:
    """The same for all processes that share this one's process numbers."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"


def _status(pid: int) -> tuple[str, str]:
    """The state and the start time: fields 3 and 22 in proc_pid_stat(5)."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    return fields[0], fields[19]
