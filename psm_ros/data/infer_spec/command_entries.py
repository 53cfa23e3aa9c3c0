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

MAX_TRACKING_ERROR = 0.7  # the spread of a joint's error, as a share of its position command's
MAX_STEADY_ERROR = 0.2  # of a joint at rest, from a command that never moves
MAX_SAMPLES = 20_000


def with_entries(command: Command, sensors: list[Sensor], recording: Recording) -> Command:
    """Fills in `held`, `joints` and `sags`. Entries and joints that the user stated are kept."""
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
    entries = {"held": held | command.held, "joints": joints | command.joints}
    whole = command.model_copy(update=entries)
    sags = {}
    for name in [*command.fields, *held]:
        reading = position_field(whole, name)
        owners = [state for state in states if reading in state.fields]
        gap = _tracking_error(track, name, owners[0], reading)[1] if len(owners) == 1 else ()
        if len(gap):
            sags[name] = float(np.median(gap))
    return whole.model_copy(update={"sags": sags})


def _constant(column: Floats) -> float | None:
    still = np.nanmax(column) - np.nanmin(column) <= STILL
    return float(np.nanmedian(column)) if still else None


def _joints(array: Track, states: list[Track]) -> dict[str, str]:
    """Maps each array entry that exactly one joint's position clearly follows to that joint."""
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
    setpoints, gap = _tracking_error(array, entry, state, name)
    if not len(setpoints):
        return np.inf
    if setpoints.std() > STILL:
        return float(max(gap.std() / MAX_TRACKING_ERROR, abs(gap.mean())) / setpoints.std())
    return float((abs(gap.mean()) + 10 * gap.std()) / MAX_STEADY_ERROR)


def _tracking_error(command: Track, entry: str, state: Track, name: str) -> tuple[Floats, Floats]:
    """At the times of the readings: the last setpoint, and how far it is from the reading."""
    setpoints = command.fields[entry]
    if command.items:  # trajectories, of which the last point counts
        setpoints = np.array([item.columns.get(entry, [np.nan])[-1] for item in command.items])
    rows = np.s_[:: len(state.order) // MAX_SAMPLES + 1]
    in_force = command.order.searchsorted(state.order[rows]) - 1
    gap = setpoints[in_force] - state.fields[name][rows]
    known = (in_force >= 0) & ~np.isnan(gap)
    return setpoints[in_force][known], gap[known]
