"""What each topic or column became, and why."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field

HOW_TO_SETTLE = "run 'psm inspect BAG --write-spec robot.yaml', edit that, and fit with --spec"


@dataclass
class Choices:
    reasons: dict[str, str] = field(default_factory=dict)  # by topic, or by topic/field
    left_out: dict[str, str] = field(default_factory=dict)  # likewise
    notes: list[str] = field(default_factory=list)  # on what the user may want to act on
    conflict: str = ""  # why the spec is only a guess that must not be fitted unseen


def spec_lines(section: str, topic: str, fields: Collection[str] = (), **keys: object) -> str:
    """The lines that put a topic in a spec, to follow a sentence."""
    lines = [f"{section}:", f"  - topic: {_yaml(topic)}"]
    lines += [f"    fields: [{', '.join(map(_yaml, fields))}]"] if fields else []
    lines += [f"    {key}: {json.dumps(value)}" for key, value in keys.items()]
    return "".join(f"\n    {line}" for line in lines)


def _yaml(name: str) -> str:
    return name if re.fullmatch(r"[/a-zA-Z][\w/.]+", name) else json.dumps(name, ensure_ascii=False)
