"""A vendor's message types, and the simulated rover's readings in them."""

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support import bags

DEFINITIONS = {
    "Motor": "float32 q\nint16 temperature\n",
    "State": "uint8 IDLE=3\nstd_msgs/Header header\nMotor[] motors\nfloat64[2] speed\nbool ok\n",
}
TYPES = get_typestore(Stores.ROS2_JAZZY)
for name, text in DEFINITIONS.items():
    TYPES.register(get_types_from_msg(text, f"acme_msgs/msg/{name}"))


def rows(steps=100):
    motor, state = (TYPES.types[f"acme_msgs/msg/{name}"] for name in DEFINITIONS)
    found = bags.rover(steps)
    for _, now, odometry in [row for row in found if row[0] == "/odom"]:
        speed = np.array([odometry.twist.twist.linear.x, odometry.twist.twist.angular.z])
        motors = [motor(value, 40) for value in speed]
        found.append(("/state", now + 1, state(odometry.header, motors, speed, True)))
    return sorted(found, key=lambda row: row[1])
