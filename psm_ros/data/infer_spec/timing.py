"""What the data shows of time: how often a reading is new, and how long a command holds."""

import re
from collections.abc import Callable, Iterable
from statistics import median_low

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.infer_spec.choices import Choices, spec_lines
from psm_ros.data.infer_spec.evidence import AHEAD, Evidence
from psm_ros.data.messages.defaults import JOINT_TRAJECTORY
from psm_ros.data.track import Track

MOST_MESSAGES = 50_000  # that are looked at
TIMEOUTS_S = (None, 0.5, 1.0, 2.0)
CLEARLY_LESS = 0.8  # times the error
LEAST_DIFFERENCE = 0.02  # the share of steps in which two timeouts must differ to matter


def repeats(
    track: Track, fields: Iterable[str], choose: Callable[[list[float]], float] = median_low
) -> tuple[float, float]:
    """In how many messages each value is repeated, and for how many seconds if in several."""
    counts = [_repeats(track.fields[name][:MOST_MESSAGES]) for name in fields if not track.items]
    count = choose(counts or [1.0])
    step_s = np.median(np.diff(track.receive_ns[:MOST_MESSAGES])) / 1e9 if count > 1 else 0
    return count, float(count * step_s)


def _repeats(values: Floats) -> float:
    """A coarse sensor also repeats itself, but irregularly, and then moves by one count."""
    steps = np.abs(np.diff(values))
    changes = np.flatnonzero(steps > 0)
    runs = np.diff(changes)
    if len(runs) < 20 or (usual := np.median(runs)) < 2:
        return 1.0
    regular = runs[np.abs(runs - usual) <= max(1, 0.25 * usual)]
    even = np.mean(runs < 0.6 * usual) < 0.05 and len(regular) > 0.6 * len(runs)
    fine = np.median(steps[changes]) > 1.5 * steps[changes].min()
    return float(regular.mean()) if even and fine else 1.0


def with_timeouts(
    commands: list[Command],
    typed: Spec,
    sensors: list[Sensor],
    evidence: Evidence,
    choices: Choices,
) -> list[Command]:
    """A timeout that the user stated stays, and a position always holds."""
    plain = [sensor for sensor in sensors if not sensor.components]
    stated = {c.topic for c in typed.actions if {"timeout_s", "idle"} & c.model_fields_set}

    def is_open(command: Command) -> bool:
        position = re.search("position", command.topic + "".join(command.fields), re.IGNORECASE)
        return not (position or command.topic in stated or command.type == JOINT_TRAJECTORY)

    if not plain or not evidence.enough or not any(map(is_open, commands)):
        return commands
    readings = np.hstack([evidence.readings(sensor.topic, sensor.fields) for sensor in plain])
    return [_with_timeout(c, evidence, readings, choices) if is_open(c) else c for c in commands]


def _with_timeout(
    command: Command, evidence: Evidence, readings: Floats, choices: Choices
) -> Command:
    """The timeout under which the command explains the readings best, if that is clear."""
    usual = evidence.commands(command.topic, command.fields, command.timeout_s)
    others = {s: evidence.commands(command.topic, command.fields, s) for s in TIMEOUTS_S}
    others = {s: x for s, x in others.items() if np.mean((x != usual).any(1)) > LEAST_DIFFERENCE}
    if not others:
        return command
    errors = evidence.errors(readings, [usual], AHEAD[1])
    # The channels that a change matters to decide, whichever way.
    logs = {s: np.log(evidence.errors(readings, [x], AHEAD[1]) / errors) for s, x in others.items()}
    ratios = {s: np.exp(x @ abs(x) / (abs(x).sum() + 1e-9)) for s, x in logs.items()}
    best = min(ratios, key=ratios.__getitem__)
    if ratios[best] < CLEARLY_LESS:
        held = f"for {best:g} s" if best else "until the next"
        choices.reasons[command.topic] = choices.reasons.get(command.topic, "in the spec") + (
            f"; the readings show that each message holds {held}"
        )
        return command.model_copy(update={"timeout_s": best, "idle": 0.0})
    if command.timeout_s and ratios.get(None, np.inf) < 1 / CLEARLY_LESS:
        choices.notes.append(
            f"{command.topic} is taken to fall to zero after {command.timeout_s:g} s of silence, "
            "but the readings leave that in doubt. If the robot keeps going, put in a spec:"
            + spec_lines("actions", command.topic, timeout_s=None)
        )
    return command
