"""Predicts from an engine's state, for any number of plans and of steps.

Past the horizon, each stretch of predictions is taken as observed, and the head predicts again.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.engines.protocol import Engine
from psm_ros.models.monitor.widening import Widening
from psm_ros.models.recursion import standard_commands
from psm_ros.models.roll_outs.runners import runner_for
from psm_ros.models.roll_outs.step import Imagined, can_roll_out, imagined
from psm_ros.models.state import State

if TYPE_CHECKING:
    from psm_ros.models.model import Model

FEW_PLANS = 8  # or fewer are quicker one by one

type Deferred = Floats | Callable[[], Floats]


class Predictor:
    """For any kind. It takes plans one by one, and steps the whole filter on their predictions."""

    def __init__(self, model: "Model", engine: Engine[State]) -> None:
        self._weights = model.weights
        self._widening = Widening.of(model.weights)
        self._engine = engine
        self._horizon = model.horizon
        self._d_o = model.weights.widths[0]

    def __call__(self, actions: Floats) -> tuple[Floats, Deferred]:
        """The mean, and the standard deviation or a function that gives it."""
        near = actions.shape[-2] <= self._horizon
        found = self._forecast(actions) if near else self._chain(actions)
        return found[0], self._widening.of_forecast(self._engine.state, found[1])

    def _forecast(self, actions: Floats) -> Floats:
        found = self._engine.forecast(self._in_horizons(actions), actions.shape[-2])
        return found.reshape(2, *actions.shape[:-1], self._d_o)

    def _in_horizons(self, actions: Floats) -> Floats:
        """Each plan as a vector, filled up to a whole number of horizons."""
        *rows, steps, d_a = actions.shape
        if extra := -steps % self._horizon:
            actions = np.concatenate([actions, np.zeros((*rows, extra, d_a))], -2)
        return actions.reshape(*rows, (steps + extra) * d_a)

    def _chain(self, actions: Floats) -> Floats:
        saved = State._make(map(np.copy, self._engine.state))
        if actions.shape[:-2] != saved.steps.shape[:-1]:
            return np.stack([self._chain(plan) for plan in actions], 1)
        found = np.empty((2, *actions.shape[:-1], self._d_o))
        try:
            for start in range(0, actions.shape[-2], self._horizon):
                rows = np.s_[..., start : start + self._horizon, :]
                found[rows] = self._forecast(actions[rows])
                steps = (x[rows].swapaxes(0, -2).copy() for x in (actions, found[0]))
                for action, observation in zip(*steps, strict=True):
                    self._engine.update(action, observation)
                # Predictions agree with themselves, which is no evidence that they are right.
                errors = {"averages": saved.averages, "record": saved.record}
                self._engine.state = self._engine.state._replace(**errors)
        finally:
            self._engine.state = saved
        return found


class RollOutPredictor(Predictor):
    """For the default kind. It takes many plans side by side, and defers their intervals."""

    def __init__(self, model: "Model", engine: Engine[State], device: str) -> None:
        super().__init__(model, engine)
        self._runner = runner_for(model, device)

    def __call__(self, actions: Floats) -> tuple[Floats, Deferred]:
        state = self._engine.state
        many = actions.ndim == 3 and state.steps.ndim == 1
        if actions.shape[-2] <= self._horizon and not (many and len(actions) > FEW_PLANS):
            return super().__call__(actions)
        start = imagined(self._weights, state, with_targets=False)
        commands = self._commands(actions)
        shape = actions.shape[:-1]
        if not many:
            mean, std = self._run(start, commands, shape, "mean", "std")
            # A plan's first steps come out the same to the last digit, however long it is.
            near = np.s_[..., : self._horizon, :]
            mean[near], std[near] = self._forecast(actions[near])
            return mean, self._widening.of_forecast(state, std)
        then = State._make(map(np.copy, state))
        [mean] = self._run(start, commands, shape, "mean")
        return mean, lambda: self._widening.of_forecast(
            then, *self._run(start, commands, shape, "std")
        )

    def with_targets(self, actions: Floats) -> list[Floats]:
        """The mean readings and the targets."""
        start = imagined(self._weights, self._engine.state, with_targets=True)
        return self._run(start, self._commands(actions), actions.shape[:-1], "mean", "targets")

    def _commands(self, actions: Floats) -> Floats:
        return np.atleast_2d(standard_commands(self._weights.units, self._in_horizons(actions)))

    def _run(
        self, start: Imagined, commands: Floats, shape: tuple[int, ...], *wanted: str
    ) -> list[Floats]:
        steps = shape[-1]
        estimator = self._weights.estimator
        found = []
        for name, flat in zip(wanted, self._runner(start, commands, steps, wanted), strict=True):
            width = len(estimator.mean) if name == "targets" else self._d_o
            # Its layout is kept, in which the plans lie side by side.
            values = flat[:, : steps * width].astype(np.float64)
            if name == "mean":
                values += np.tile(start.origin, steps)
            if name == "targets":
                values *= np.tile(estimator.scale, steps)
                values += np.tile(estimator.mean, steps)
            found.append(values.reshape(*shape, width))
        return found


def predictor_for(model: "Model", engine: Engine[State], device: str) -> Predictor:
    if can_roll_out(model.weights):
        return RollOutPredictor(model, engine, device)
    return Predictor(model, engine)
