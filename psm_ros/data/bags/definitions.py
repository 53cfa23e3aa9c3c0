"""Message definitions: built in, carried by a bag, or installed with a ROS package."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import typesys
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from psm_ros.core.errors import InputError

HEADER = "std_msgs/msg/Header"
_IDL_PART = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)
_HEADER_FIRST = re.compile(r"(\s*#.*\n)*\s*(std_msgs/(msg/)?)?Header\s")


@cache
def standard_types(ros1: bool = False) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)


@cache
def types_for(kind: str, text: str = "", ros1: bool = False) -> Typestore:
    """A store with `kind` and all that it uses: from `text`, else installed, else built in.

    Each type has a store of its own, as two bags may define one name differently.
    """
    try:
        found = _parse(kind, text) if text else {}
        wanted = [kind]
        for name in wanted:
            if name not in found:
                found |= _look_up(name, ros1)
            wanted += [used for used in _uses(found[name]) if used not in wanted]
        store = get_typestore(Stores.EMPTY)
        store.register({name: found[name] for name in wanted if name not in store.fielddefs})
    except (typesys.TypesysError, KeyError) as error:
        raise InputError(f"the definition of {kind} cannot be read") from error
    return store


def starts_with_header(kind: str, text: str) -> bool:
    """Looks only at the first field, since parsing the whole definition is slow."""
    if known := standard_types().fielddefs.get(kind):
        return bool(known[1]) and known[1][0][1] == (Nodetype.NAME, HEADER)
    return bool(_HEADER_FIRST.match(text))


def _parse(kind: str, text: str) -> dict[str, Any]:
    if not _IDL_PART.match(text):
        return get_types_from_msg(text, kind)
    parts = _IDL_PART.split(text)[1:]
    return {name: found for part in parts for name, found in get_types_from_idl(part).items()}


def _look_up(kind: str, ros1: bool) -> dict[str, Any]:
    for prefix in () if ros1 else os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        stem = Path(prefix, "share", kind)
        if (file := stem.with_suffix(".msg")).is_file():
            return get_types_from_msg(file.read_text("utf-8", "replace"), kind)
        if (file := stem.with_suffix(".idl")).is_file():
            return get_types_from_idl(file.read_text("utf-8", "replace"))
    if built_in := standard_types(ros1).fielddefs.get(kind):
        return {kind: built_in}
    raise InputError(
        f"there is no definition of {kind}; source the workspace that has the package "
        f"{kind.partition('/')[0]}"
    )


def _uses(definition: Any) -> list[str]:
    nodes = [node for _, node in definition[1]]
    nodes = [n[1][0] if n[0] in (Nodetype.ARRAY, Nodetype.SEQUENCE) else n for n in nodes]
    return [name for form, name in nodes if form == Nodetype.NAME]
