"""Reads and writes specs as the YAML files that users edit."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import write_atomically
from psm_ros.core.spec import Spec

MAX_BYTES = 100_000

type SpecLike = Spec | dict[str, Any] | str | os.PathLike[str]

PREAMBLE = """\
# A psm_ros spec. Edit it, then run: psm fit BAG --spec THIS_FILE -o robot.psm
#
# period_s      seconds in one step of the model
# observations  the topics to track and predict
# actions       the topics that command the robot
# targets       topics recorded for training only, such as motion capture, to be estimated live
#   fields      name: unit. Delete a line to leave the field out.
#   unbounded   fields of which only changes matter, such as a wheel's angle
#   wrapped     angles that jump by a whole turn
#   turns       the size of that turn, where it is not 2 pi, as in heading: 360
#   components  the number of outputs of a camera's encoder
#   idle        a command's value before its first message and after its timeout (null: unknown)
#   timeout_s   how long a command stays in force (null: until the next one)
#   use_stamps  false takes receive times in place of header stamps
"""


def read_spec(path: Path) -> Spec:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"spec {path} is larger than the limit of {MAX_BYTES} bytes")
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read spec {path}: {error.strerror}") from error
    except YAMLError as error:
        cause = " ".join(str(error).split())
        if isinstance(error, MarkedYAMLError) and error.problem_mark:
            cause = f"line {error.problem_mark.line + 1}: {error.problem}"
        raise InputError(f"spec {path} is not valid YAML: {cause}") from error
    except RecursionError as error:
        raise InputError(f"spec {path} is nested too deeply") from error
    if not isinstance(document, dict):
        raise InputError(f"spec {path} must hold 'observations:' and a list of topics")
    return validated(document, f"spec {path}")


def validated(document: dict[str, Any], place: str = "the spec") -> Spec:
    try:
        return Spec.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}") from error


def as_spec(given: SpecLike) -> Spec:
    if isinstance(given, Spec):
        return given
    return validated(given) if isinstance(given, dict) else read_spec(Path(given))


def without_measurements(spec: Spec) -> dict[str, Any]:
    """The part of a spec that a user may want to edit, less what every fit measures anew."""
    document = spec.model_dump()
    for entry in (*document["observations"], *document["actions"], *document["targets"]):
        del entry["rate_hz"], entry["clock_offset_s"]
    for entry in document["actions"]:
        del entry["held"], entry["joints"], entry["sags"]
    for entry in document["observations"]:
        del entry["frame_size"]
        camera = entry["components"]
        for key in ("fields", "unbounded", "wrapped") if camera else ("components",):
            del entry[key]
        if not entry["turns"]:
            del entry["turns"]
    for entry in (*document["observations"], *document["targets"]):
        for key in ("frame_id", "parent_frame_id"):
            if not entry[key]:
                del entry[key]
    return document


def write_spec(spec: Spec, path: Path) -> None:
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = BytesIO()
    yaml.dump(without_measurements(spec), text)
    write_atomically(path, PREAMBLE.encode() + text.getvalue())


def describe(error: ValidationError) -> str:
    first = error.errors()[0]
    place = ", ".join(f"entry {key + 1}" if isinstance(key, int) else key for key in first["loc"])
    value = f" (got {first['input']!r})" if isinstance(first["input"], str | int | float) else ""
    problem = first["msg"].removeprefix("Value error, ") + value
    return f"{place}: {problem}" if place else problem
