"""Finds which commands a goal needs, so that the planner can leave the others still."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.control.imagination import wander
from psm_ros.control.limits import Limits
from psm_ros.control.planning.trajectories import Outputs
from psm_ros.core.episode import Floats
from psm_ros.models.model import Model

type Flags = NDArray[np.bool_]

STATES = 10  # at which the influence is measured
STEPS_BETWEEN = 15
PERTURBATION = 0.2  # of a command's range, to either side
NEEDED = 0.25  # of the strongest command's influence on a reading
DISTURBED = 0.05  # likewise; a weaker one is met only once the reading is seen to drift
# The sine of the least angle between the slopes of a reading that can stay still and the goal's.
# A rover's wheel is at 45° to its speed, and must turn. A joint may be more closely coupled.
INDEPENDENT = 0.8
INDEPENDENT_JOINT = 0.3


class Influence(NamedTuple):
    """How far each command's whole range moves each output in a horizon, (outputs, commands)."""

    slopes: Floats  # with their sign, averaged over states
    sizes: Floats  # root mean squares over states, which show an effect that changes its sign
    controllable: Flags  # the readings that some command moves by more than the model's error


class Allocation(NamedTuple):
    free: Flags  # the commands that may move
    still: Flags  # readings outside the goal that can stay still
    regulated: Flags  # those of them that the free commands must work to keep so
    null_space: Floats  # orthonormal rows: motions of free commands that change neither


def measure_influence(model: Model, outputs: Outputs) -> Influence:
    """By finite differences, in states that the model reaches under commands as in training."""
    low, high = model.action_range
    limits = Limits.within(low, high, model.coverage.action_change)
    units = model.weights.units
    live = model.filter()
    perturbations = PERTURBATION * np.array([1, -1])[:, None, None] * np.diag(high - low)
    effects = []
    commands = islice(wander(model, live), model.window + STEPS_BETWEEN - 1, None, STEPS_BETWEEN)
    for command in islice(commands, STATES):
        ends = (command + perturbations).reshape(-1, 1, len(low))
        plans = limits.along(ends.repeat(model.horizon, 1), command)
        up, down = np.split(outputs.predict(live, plans, with_targets=True), 2)
        moved = np.subtract(*np.split(plans[:, -1], 2)).diagonal()
        per_range = np.divide(high - low, moved, out=np.zeros_like(moved), where=moved > 0)
        effects.append(np.nan_to_num(up - down)[:, model.horizon // 2 :].mean(1).T * per_range)
    sizes = np.sqrt(np.mean(np.square(effects), 0))
    usual = units.scale * model.weights.monitor.intervals.usual[-1]
    error = np.append(usual, model.weights.estimator.std)
    return Influence(np.mean(effects, 0), sizes, sizes.max(1) > error)


class Allocator:
    """A command is free to move if it moves a reading that the goal names.

    Where free commands would also move a position or a velocity that could stay still, as two
    wheels may turn a rover, they must keep it still. Any command but a velocity may be freed for
    that, as a joint's is when its neighbour's weight pulls on it.
    """

    def __init__(
        self, influence: Influence, joints: Flags, motions: Flags, velocities: Flags
    ) -> None:
        """`motions` marks the readings that are positions or velocities, and `joints` the
        positions with a fixed range. `velocities` marks commands."""
        slopes, sizes, controllable = influence
        self._shares = sizes / (sizes.max(1, keepdims=True) + 1e-300)
        self._rows = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300)
        self._joints = joints
        self._candidates = motions & controllable
        self._velocities = velocities

    def allocate(self, named: Flags, drifted: Flags) -> Allocation:
        if not named.any():
            nothing = np.zeros_like(self._velocities)
            return Allocation(nothing, named, named, np.zeros((0, len(nothing))))
        needed = (self._shares[named] >= NEEDED).any(0)
        movable = needed | ~self._velocities
        still = self._independent(named, movable)
        regulated = still & (drifted | (self._shares[:, needed] >= DISTURBED).any(1))
        free = needed | (movable & (self._shares[regulated] >= NEEDED).any(0))
        return Allocation(free, still, regulated, _null_space(self._rows[named | regulated], free))

    def _independent(self, named: Flags, movable: Flags) -> Flags:
        """As many readings as can be set along with the named ones, joints first."""
        fixed = named.copy()
        least = np.where(self._joints, INDEPENDENT_JOINT, INDEPENDENT)
        while True:
            null_space = _null_space(self._rows[fixed], movable)
            independence = np.linalg.norm(self._rows @ null_space.T, axis=1)
            possible = self._candidates & ~fixed & (independence >= least)
            if not possible.any():
                return fixed & ~named
            fixed[np.argmax(possible * (independence + self._joints))] = True


def _null_space(rows: Floats, columns: Flags) -> Floats:
    """Orthonormal directions, within these columns, along which the rows hardly change."""
    _, singular_values, directions = np.linalg.svd(rows[:, columns])
    basis = np.zeros((len(directions), len(columns)))
    basis[:, columns] = directions
    return basis[np.count_nonzero(singular_values > NEEDED) :]
