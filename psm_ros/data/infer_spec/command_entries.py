"""Finds what is needed to write a recorded joint command whole, and to know its joints.

A controller refuses a message that lacks any of its joints, even one that the model leaves out.
"""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Command, Sensor
from psm_ros.data.infer_spec.fields import STILL
from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, JOINT_TRAJECTORY
from psm_ros.data.messages.quantities import position_field
from psm_ros.data.track import Recording, Track

# A joint follows its position command if their difference is at most this share of the command's
# spread, once each is centred. A command that never moves must be this near to a joint at rest.
MOST_LAG, MOST_SAG = 0.7, 0.2
MOST_SAMPLES = 20_000


def with_entries(command: Command, sensors: list[Sensor], recording: Recording) -> Command:
    """The command with its `held` entries, `joints` and `sags`. Stated ones stay."""
    if command.type not in (ARRAY, JOINT_STATE, JOINT_TRAJECTORY):
        return command
    track = recording.tracks[command.topic]
    quantities = {name.partition(".")[0] for name in command.fields}
    held = {
        name: _constant(column)
        for name, column in track.fields.items()
        if name not in command.fields
        and not np.isnan(column).all()
        # A trajectory's positions imply the rest.
        and (command.type != JOINT_TRAJECTORY or name.partition(".")[0] in quantities)
    }
    states = [recording.tracks[s.topic] for s in sensors if s.type == JOINT_STATE]
    joints = _joints(track, states) if command.type == ARRAY else {}
    whole = command.model_copy(
        update={"held": held | command.held, "joints": joints | command.joints}
    )
    sags = {}
    for name in [*command.fields, *held]:
        reading = position_field(whole, name)
        owners = [state for state in states if reading in state.fields]
        if len(owners) == 1 and len(gap := _compared(track, name, owners[0], reading)[1]):
            sags[name] = float(np.median(gap))
    return whole.model_copy(update={"sags": sags})


def _constant(column: Floats) -> float | None:
    still = np.nanmax(column) - np.nanmin(column) <= STILL
    return float(np.nanmedian(column)) if still else None


def _joints(array: Track, states: list[Track]) -> dict[str, str]:
    """Each entry that one joint's position clearly follows, with that joint."""
    found = {}
    for entry in array.fields:
        misfits = sorted(
            (_misfit(array, entry, state, name), name.removeprefix("position."))
            for state in states
            for name in state.fields
            if name.startswith("position.")
        )
        (best, joint), (second, _), *_ = [*misfits, (np.inf, ""), (np.inf, "")]
        if best < 1 and second > 2 * best + 0.1:
            found[entry] = joint
    claimed = list(found.values())
    return {entry: joint for entry, joint in found.items() if claimed.count(joint) == 1}


def _misfit(array: Track, entry: str, state: Track, name: str) -> float:
    """Below 1 if this position may be what the entry commands."""
    told, gap = _compared(array, entry, state, name)
    if not len(told):
        return np.inf
    if told.std() > STILL:
        return float(max(gap.std() / MOST_LAG, abs(gap.mean())) / told.std())
    return float((abs(gap.mean()) + 10 * gap.std()) / MOST_SAG)


def _compared(command: Track, entry: str, state: Track, name: str) -> tuple[Floats, Floats]:
    """At the times of the readings: the last setpoint, and how far it is from the reading."""
    setpoints = command.fields[entry]
    if command.items:  # trajectories, of which the last point counts
        setpoints = np.array([item.columns.get(entry, [np.nan])[-1] for item in command.items])
    rows = np.s_[:: len(state.order) // MOST_SAMPLES + 1]
    in_force = command.order.searchsorted(state.order[rows]) - 1
    gap = setpoints[in_force] - state.fields[name][rows]
    known = (in_force >= 0) & ~np.isnan(gap)
    return setpoints[in_force][known], gap[known]
