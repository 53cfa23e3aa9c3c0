"""Keeps a node off Fast DDS's shared memory.

A process that freezes while it holds one of those locks holds up its peers for a second or two,
which would delay the guard's safe command. UDP has no such locks. And a publisher's segment holds
only half a megabyte, so a camera overwrites what a busy reader has not yet taken.
"""

import os
from contextlib import suppress
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

PROFILES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # Fast DDS 3, 2
OWN_SET_UP = (*PROFILES, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
LARGE_BUFFER = 2**22  # bytes


def receive_into_large_buffers() -> None:
    """Where Linux allows them. Its older default would hold less than shared memory does."""
    with suppress(OSError):
        if int(Path("/proc/sys/net/core/rmem_max").read_text()) >= LARGE_BUFFER:
            avoid_shared_memory(LARGE_BUFFER)


def avoid_shared_memory(buffer_bytes: int = 0) -> None:
    """Call it before `rclpy.init`. A user's own set-up of the transports stands."""
    if "fastrtps" not in get_rmw_implementation_identifier():
        return
    size = f"?sockets_size={buffer_bytes}" if buffer_bytes else ""
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", f"UDPv4{size}")
    os.environ["PSM_ROS_RECEIVE_BYTES"] = str(buffer_bytes)  # for loopback.xml; 0 is the default
    # For this range, ROS adds shared memory whatever that variable says.
    if os.environ.get(RANGE) == "LOCALHOST" and not any(map(os.environ.get, OWN_SET_UP)):
        os.environ[RANGE] = "SYSTEM_DEFAULT"
        os.environ |= dict.fromkeys(PROFILES, str(Path(__file__).with_name("loopback.xml")))
