"""Keeps a node off Fast DDS's shared memory.

A process that freezes while it holds one of those locks holds up its peers for a second or two,
which would delay the guard's safe command. UDP has no such locks.
"""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

PROFILES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # Fast DDS 3, 2
OWN_SET_UP = (*PROFILES, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def avoid_shared_memory() -> None:
    """Call it before `rclpy.init`. A user's own set-up of the transports stands."""
    if "fastrtps" not in get_rmw_implementation_identifier():
        return
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    # For this range, ROS adds shared memory whatever that variable says.
    if os.environ.get(RANGE) == "LOCALHOST" and not any(map(os.environ.get, OWN_SET_UP)):
        os.environ[RANGE] = "SYSTEM_DEFAULT"
        os.environ |= dict.fromkeys(PROFILES, str(Path(__file__).with_name("loopback.xml")))
