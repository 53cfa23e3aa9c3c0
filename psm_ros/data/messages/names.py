"""What the words in the name of a topic, a type, a field or a column suggest."""

import re
from functools import lru_cache


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(patterns)})\b")


_COMMAND = _any_of(
    r"\w*cmds?|cmd\w+|commands?|commanded|targets?|goals?|desired|set ?points?|references?|teleop",
    "fmu in",
)
_COMMAND_COLUMN = _any_of(r"^u \d+|actions?|controls?|ctrl")
_ACTUATOR = _any_of(
    "^u|inputs?|pwm|throttle|thrust|thrusters?|rudder|steer|steering|elevator|aileron|brake|duty",
    "actuators?|drive$|des|ref|sp|demand|request|requested",
)
_MOTION = _any_of(
    "imu|gyro|gyroscope|accel|accelerometer|acceleration|odom|odometry|vel|velocity|twist|speed",
    "dvl|encoders?|rpm|depth|attitude|heading|compass|airspeed|joints?",
)
_TRUTH = _any_of("truth|mocap|vicon|optitrack|qualisys|vrpn")
_MEASURED = _any_of(
    "meas|measured|actual|feedback|fb|sensor|state|status|report|speed|rpm|current|temp|temperature"
)
_BOOKKEEPING = _any_of("header|stamp|timestamp|crc|checksum|covariance|variance|nanosec|nsecs?")
_COUNTER = _any_of("(seq|sequence|index|idx|id|frame)$|^unnamed")
_HOUSEKEEPING = _any_of(
    "tick|time|dt|counter|version|reserved?|mode|status|flags?|fault|lost|valid|temp|temperature",
    "bms|wireless|clipping|calibration|quality",
)
_HEADING = _any_of(
    r"(yaw|heading|hdg|course|azimuth|bearing|^cog|^psi)( (angle|true|mag|magnetic))?"
    r"( (deg|degrees?|rad|radians?))?$"
)


@lru_cache(2**14)
def words(name: str) -> str:
    """In lower case, with spaces between: `/motorCmd_2` gives `motor cmd 2`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).lower()


def is_command(name: str) -> bool:
    return bool(_COMMAND.search(words(name)))


def is_command_column(name: str) -> bool:
    """In a log, `action` and `control` are commands too. In a topic's name they are not."""
    return is_command(name) or bool(_COMMAND_COLUMN.search(words(name)))


def is_actuator(name: str) -> bool:
    """Such as `rudder`, which may be what was commanded or what was measured."""
    return bool(_ACTUATOR.search(words(name)) and not _MEASURED.search(words(name)))


def is_motion(name: str) -> bool:
    return bool(_MOTION.search(words(name)))


def is_truth(name: str) -> bool:
    return bool(_TRUTH.search(words(name)))


def is_bookkeeping(name: str) -> bool:
    """It describes the message or the row, and not the robot."""
    return bool(_BOOKKEEPING.search(words(name)))


def is_counter(name: str) -> bool:
    return bool(_COUNTER.search(words(name)))


def is_housekeeping(name: str) -> bool:
    """In a vendor's message, it describes the device and not its motion."""
    return is_bookkeeping(name) or is_counter(name) or bool(_HOUSEKEEPING.search(words(name)))


def is_heading(name: str) -> bool:
    return bool(_HEADING.search(words(name)))
