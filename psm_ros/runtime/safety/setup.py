"""Chooses a driver and its limits. What the user does not state comes from the recordings."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from psm_ros.control.limits import Bounds, Limits, widened
from psm_ros.control.planning.planner import SAMPLES, STEPS
from psm_ros.control.policy import Actor, Policy
from psm_ros.core.devices import has_gpu
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.messages.quantities import POSITION, VELOCITY
from psm_ros.models.fastest import on_fastest_device
from psm_ros.models.model import Model
from psm_ros.models.monitor.surprise import ALARM
from psm_ros.models.roll_outs.step import can_roll_out
from psm_ros.runtime.goals.planner_driver import PlannerDriver, PlannerOptions
from psm_ros.runtime.safety.commands import Commands
from psm_ros.runtime.safety.drivers import Driver, ExplorerDriver, PolicyDriver
from psm_ros.runtime.safety.guard import GuardLink
from psm_ros.runtime.safety.pilot import Pilot, World
from psm_ros.runtime.safety.watchdog import Watchdog, stale_after_s
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.runtime.tracking.unfitted import Tracked, Unfitted

CROSSING_S = 0.5  # by default, the least time in which an explored velocity crosses its range


class Options(NamedTuple):
    """The policy node's parameters. A list has one value, or one for each command."""

    command_min: Sequence[float] = ()
    command_max: Sequence[float] = ()
    max_rate: Sequence[float] = ()
    safe_effort: Sequence[float] = ()
    interface: str = ""
    explore: bool = False
    surprise_threshold: float = ALARM
    samples: int = 0
    steps: int = 0
    limits: Sequence[str] = ()
    costs: Sequence[str] = ()
    goal_costs: Sequence[str] = ()
    device: str = "cpu"
    seed: int = 0


class Setup:
    """All that is slow to make or may be refused. It serves any number of pilots, one at a time."""

    def __init__(self, source: Tracked, spec: Spec, options: Options) -> None:
        """`spec` is the source's, with the commands in the form that the robot takes."""
        stale_s = stale_after_s(spec.period_s) / 2
        self._commands = partial(Commands, spec, options.interface, options.safe_effort, stale_s)
        interfaces = self._commands().interfaces.tolist()
        velocities = np.equal(interfaces, VELOCITY)
        self.tracker = Tracker(source, _device(source, options), options.surprise_threshold, spec)
        self._limits = _limits(source, options, interfaces, spec.period_s)
        self._bounds = None
        if source.coverage:
            self._bounds = Bounds.of(source.coverage, source.action_range, self._limits)
        self._threshold = options.surprise_threshold
        self.driver: Driver
        if isinstance(source, Unfitted) or options.explore:
            self.driver = ExplorerDriver(self._limits, velocities, abs(options.seed))
            self._threshold = math.inf  # exploring is for meeting what a model does not know
        elif isinstance(source, Policy):
            self.driver = PolicyDriver(cast(Actor, self.tracker.filter))
        else:
            own = PlannerOptions._make(getattr(options, name) for name in PlannerOptions._fields)
            self.driver = PlannerDriver(self.tracker, self._limits, interfaces, own)
            self._limits = widened(self._limits, np.where(velocities, 0.0, np.nan))
            self._bounds = self.driver.planner.bounds.first(len(spec.observation_names))
        if (options.limits or options.costs) and not self.driver.needs_goal:
            raise InputError(
                f"only the planner keeps to 'limits' and 'costs', and no {self.driver.name}"
            )

    def pilot(self, guard: GuardLink, world: World) -> Pilot:
        """A disarmed pilot, with a fresh belief and no goal."""
        self.tracker.reset()
        self.driver.start()
        commands = self._commands()
        watchdog = Watchdog(self.tracker, self._threshold, self._bounds)
        return Pilot(self.tracker, self.driver, self._limits, commands, watchdog, guard, world)


def _device(source: Tracked, options: Options) -> str:
    """A planner's work is its many plans, so `auto` is judged by those."""
    is_planning = isinstance(source, Model) and can_roll_out(source.weights) and not options.explore
    if options.device != "auto" or not is_planning or not has_gpu():
        return options.device
    return on_fastest_device(cast(Model, source).filter, "auto", (SAMPLES, STEPS)).device


def command_range(source: Tracked, options: Options, count: int) -> Limits:
    low = _per_command(options.command_min, "command_min", count)
    high = _per_command(options.command_max, "command_max", count)
    if isinstance(source, Unfitted):
        if low is None or high is None:
            raise InputError("without a model, set 'command_min' and 'command_max'")
        return Limits.within(low, high)
    least, most = source.action_range
    return Limits.within(least if low is None else low, most if high is None else high)


def _limits(source: Tracked, options: Options, interfaces: list[str], period_s: float) -> Limits:
    low, high, _ = command_range(source, options, len(interfaces))
    positions = np.equal(interfaces, POSITION)
    if (rate := _per_command(options.max_rate, "max_rate", len(interfaces))) is not None:
        if not (rate > 0).all():
            raise InputError("'max_rate' must be above 0")
        return Limits.within(low, high, rate * period_s)
    if isinstance(source, Unfitted):
        if positions.any():
            raise InputError("without a model, set 'max_rate' too: it is the speed of the joints")
        return Limits.within(low, high, (high - low) * min(period_s / CROSSING_S, 1))
    if not isinstance(source, Policy):
        return Limits.within(low, high, source.coverage.action_change)
    # A policy may need its sharpest changes, as to keep its balance, but not to speed up a joint.
    sustained = source.coverage.action_change if source.coverage else source.fastest
    return Limits.within(low, high, np.where(positions, sustained, source.fastest))


def _per_command(given: Sequence[float], name: str, count: int) -> Floats | None:
    if len(given) not in (0, 1, count):
        raise InputError(f"'{name}' needs one value or {count}, not {len(given)}")
    return np.broadcast_to(given, count) if len(given) else None
