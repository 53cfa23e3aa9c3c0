"""A policy that plans: on a model of the robot, for the most of a learned reward."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.limits import Limits
from psm_ros.control.model_based.payoff import Payoff
from psm_ros.control.planning.objective import Objective
from psm_ros.control.planning.planner import Planner
from psm_ros.control.planning.trajectories import Trajectories
from psm_ros.control.policy import NOTHING_SEEN, Policy
from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.shapes import Shapes
from psm_ros.models.learned import Leaves
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model

DISCOUNT = 0.96  # for each step


class Task(NamedTuple):
    low: Floats  # of the actions
    high: Floats
    samples: int  # plans in each step
    steps: int  # of a plan

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("actions", "low", "high")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PlanningPolicy(Policy):
    model: Model
    task: Task
    payoff: Payoff

    @property
    def sizes(self) -> tuple[int, int, int]:
        return *self.model.weights.widths, 0

    @property
    def action_range(self) -> tuple[Floats, Floats]:
        return self.task.low, self.task.high

    @property
    def fastest(self) -> Floats:
        return self.task.high - self.task.low

    def filter(self, device: str = "cpu") -> "LivePlanningPolicy":
        return LivePlanningPolicy(self, "cpu" if device == "auto" else device)

    def description(self) -> dict[str, Any]:
        return super().description() | {"model": self.model.description()}

    def parts(self) -> dict[str, Any]:
        """The model's have the names that they have in a model's file."""
        return self.model.parts() | {"task.": self.task, "payoff.": self.payoff}

    @classmethod
    def from_file(
        cls, leaves: Leaves, description: Leaves, own: type | None, **shared: Any
    ) -> Self:
        model = Model.from_file(leaves, description["model"], None)
        task = tree.build(Task, leaves, "task.")
        return cls(model=model, task=task, payoff=tree.build(Payoff, leaves, "payoff."), **shared)


class LivePlanningPolicy(LiveFilter):
    """Made by `PlanningPolicy.filter`."""

    def __init__(self, policy: PlanningPolicy, device: str) -> None:
        super().__init__(policy.model, device, ())
        low, high, samples, steps = policy.task
        limits = Limits.within(low, high, policy.fastest)
        self._policy = policy
        self._rest = np.zeros_like(low).clip(low, high)
        self._planner = planner = Planner(
            policy.model, self, limits, samples, steps=steps, costs=[self._lost_reward]
        )
        unnamed = np.full((steps, len(planner.outputs.names)), np.nan)
        weights = np.ones(unnamed.shape[1])
        self._objective = Objective(unnamed, weights, limits, planner.stated, costs=planner.costs)
        self._action: Floats | None = None
        planner.pursue(self._objective, self._rest)  # traces the model now, and not while it drives
        planner.reset()

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action that was applied, and the observation after it. The first needs none."""
        super().update(self._rest if action is None else action, observation)
        self._action = None

    def reset(self, streams: ArrayLike | None = None) -> None:
        super().reset(streams)
        self._planner.reset()

    def act(self) -> Floats:
        """The first action of the best plan."""
        if not self._engine.state.steps[0]:
            raise InputError(NOTHING_SEEN)
        if self._action is None:
            self._action = self._planner.pursue(self._objective, self.commands)
        return self._action.copy()

    def restore(self, snapshot: Any) -> None:
        """The plan is no part of the state, and is made anew."""
        super().restore(snapshot)
        self._planner.reset()
        self._action = None

    def _new(self) -> Self:
        return type(self)(self._policy, self.device)

    def _lost_reward(self, paths: Trajectories) -> Floats:
        rewards = self._policy.payoff.along(self.readings, paths.readings, paths.actions)
        return -rewards @ DISCOUNT ** np.arange(rewards.shape[1])
