"""Lets the data settle the roles of topics whose types and names leave them open."""

from dataclasses import dataclass, field

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.data.infer_spec.choices import Choices, spec_lines
from psm_ros.data.infer_spec.evidence import AHEAD, DRIVES, LEAST_EFFECT, Evidence
from psm_ros.data.infer_spec.timing import CLEARLY_LESS
from psm_ros.data.messages import names
from psm_ros.data.messages.defaults import CAMERAS, JOINT_TRAJECTORY, TWISTS
from psm_ros.data.messages.presets import CONTROLLER_STATE, PRESETS
from psm_ros.data.track import Recording

LEAST_MESSAGES = 50  # fewer may be goals or requests, and not commands


@dataclass
class Candidates:
    sensors: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    likely: dict[str, str] = field(default_factory=dict)  # commands, each with its preset or ""
    unknown: list[str] = field(default_factory=list)


def settle(found: Candidates, recordings: list[Recording], choices: Choices) -> None:
    """Makes each likely or unknown topic a sensor or a command, or leaves it out."""
    tracks = recordings[0].tracks
    plain = [name for name in found.sensors if tracks[name].type not in CAMERAS]
    twists = [name for name in found.commands if tracks[name].type in TWISTS]
    timers = plain or found.unknown or found.sensors
    if not timers or not (found.likely or found.unknown or twists[1:]):
        return
    judge = _Judge(found, recordings, choices, timers)
    if twists[1:]:
        judge.choose_twist(twists)
    unknown = [name for name in found.unknown if not judge.take_sensor(name, sole=not plain)]
    judge.take_likely()
    for name in unknown:
        judge.take_stepped(name)


class _Judge:
    def __init__(
        self, found: Candidates, recordings: list[Recording], choices: Choices, timers: list[str]
    ) -> None:
        self._found = found
        self._choices = choices
        self._tracks = recordings[0].tracks
        counts = {name: len(self._tracks[name].order) for name in timers}
        lead = sorted(counts, key=counts.__getitem__)[len(counts) // 2]
        self._evidence = Evidence(recordings, lead)
        self._lead = lead

    def _readings(self) -> Floats:
        topics = [name for name in self._found.sensors if self._tracks[name].type not in CAMERAS]
        none = self._evidence.readings(self._lead)[:, :0]
        return np.hstack([none, *map(self._evidence.readings, topics)])

    def _commands(self) -> list[Floats]:
        return [self._evidence.commands(name) for name in self._found.commands]

    def _take(self, name: str, role: list[str], reason: str) -> None:
        role.append(name)
        self._choices.reasons[name] = reason

    def choose_twist(self, twists: list[str]) -> None:
        """A velocity passes through muxes and smoothers. Only the last topic drives the robot."""
        evidence = self._evidence
        errors = dict.fromkeys(twists, 1.0)
        for name in twists if evidence.enough and self._readings().size else ():
            found = evidence.errors(self._readings(), [evidence.commands(name)], AHEAD[1])
            errors[name] = np.exp(np.log(found).mean())
        best = [name for name in twists if CLEARLY_LESS * errors[name] < min(errors.values())]
        plain = [name for name in best if name.endswith("/cmd_vel")]
        chosen = (plain or best)[0]
        self._found.commands = [n for n in self._found.commands if n == chosen or n not in twists]
        worse = (name for name in twists if name not in best)
        self._choices.left_out |= dict.fromkeys(worse, f"{chosen} explains the motion better")
        if best[1:]:
            doubt = f"it is ambiguous which of {', '.join(best)} drives the robot"
            other = next(name for name in best if name != chosen)
            lines = spec_lines("actions", other)
            self._choices.notes.append(f"Chose {chosen}, but {doubt}. A spec can say:{lines}")
            self._choices.conflict = self._choices.conflict if len(plain) == 1 else doubt

    def take_sensor(self, name: str, sole: bool) -> bool:
        """With `sole` there is no sensor of a known type, and any name will do."""
        evidence = self._evidence
        named = names.is_motion(name) or names.is_motion(self._tracks[name].type)
        if not (named or sole) or evidence.is_stepped(evidence.readings(name)):
            return False
        if evidence.is_copy(evidence.commands(name), self._commands()):
            return False
        reason = "named like a sensor" if named else "varies as a measurement does"
        self._take(name, self._found.sensors, reason)
        return True

    def take_likely(self) -> None:
        """None may follow from a command before it.

        Each must also show an effect of its own, unless it is surely a command and has no rival.
        """
        evidence = self._evidence
        found = self._found
        readings = self._readings()
        signals = {name: evidence.commands(name) for name in found.likely}
        ranks = {name: [*PRESETS, ""].index(preset) for name, preset in found.likely.items()}
        effects = {name: round(evidence.drive(readings, signals[name]), 2) for name in signals}
        standard = bool(found.commands)
        for name in sorted(signals, key=lambda n: (ranks[n], not names.is_command(n), -effects[n])):
            commands = self._commands()
            preset = found.likely[name]
            sure = preset or (
                len(self._tracks[name].order) >= LEAST_MESSAGES and self._is_plain(name)
            )
            alone = (
                sure and not standard and not evidence.is_copy(signals[name], commands, within=0.5)
            )
            # A drone's thrust and torque are both commands, though one controller sets them.
            passed_on = evidence.is_copy(signals[name], commands) or (
                preset in ("", CONTROLLER_STATE) and evidence.follows(signals[name], commands)
            )
            if not np.ptp(signals[name], 0).any():
                self._choices.left_out[name] = "never changes"
            elif (
                not preset
                and readings.size
                and evidence.is_copy(readings, [evidence.readings(name)])
            ):
                self._choices.left_out[name] = "repeats the readings"
            elif passed_on:
                self._doubt(name, "may be a command, but it follows from another")
            elif alone or evidence.drive(readings, signals[name], commands) > LEAST_EFFECT:
                self._take(name, found.commands, "its type" if preset else "named like a command")
                if preset == CONTROLLER_STATE:
                    self._drop_trajectory(name)
            else:
                self._doubt(name, "may be a command, but it shows no effect of its own")

    def _is_plain(self, name: str) -> bool:
        """Named like a command, or bare numbers that are named like an actuator."""
        return names.is_command(name) or self._tracks[name].type.startswith("std_msgs/")

    def _drop_trajectory(self, state: str) -> None:
        """A controller's reference also shows the goals that came through its action."""
        for name in self._found.commands[:]:
            same = name.rpartition("/")[0] == state.rpartition("/")[0]
            if same and self._tracks[name].type == JOINT_TRAJECTORY:
                self._found.commands.remove(name)
                self._choices.left_out[name] = f"{state} shows more of what was commanded"

    def take_stepped(self, name: str) -> None:
        evidence = self._evidence
        signals = evidence.commands(name)
        if not np.ptp(signals, 0).any():
            self._choices.left_out[name] = "never changes"
        elif (
            evidence.is_stepped(signals)
            and not self._found.commands
            and evidence.drive(self._readings(), signals) > DRIVES
        ):
            self._take(name, self._found.commands, "moves in steps, and drives the readings")
        else:
            self._choices.notes.append(
                f"{name} is left out, as it is ambiguous whether it is a command or a reading. "
                f"A spec can list it under 'actions', or as:{spec_lines('observations', name)}"
            )

    def _doubt(self, name: str, doubt: str) -> None:
        lines = spec_lines(
            "actions", name, self._tracks[name].fields if self._found.likely[name] else ()
        )
        self._choices.notes.append(f"{name} {doubt}, and is left out. A spec can say:{lines}")
