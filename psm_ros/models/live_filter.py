"""A running model, which tracks a robot and predicts what commands will do."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.columns import by_name
from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError
from psm_ros.models.denoising import Denoiser
from psm_ros.models.engines.choice import make_engine
from psm_ros.models.live import Live
from psm_ros.models.monitor.errors import AVERAGES, MEDIUM
from psm_ros.models.monitor.surprise import Surprise, surprise
from psm_ros.models.monitor.widening import Widening
from psm_ros.models.predictors import RollOutPredictor, predictor_for
from psm_ros.models.protocols import DiscreteHead
from psm_ros.models.recursion import Weights
from psm_ros.models.results import Estimate, Jacobians, Prediction
from psm_ros.models.targets.readout import estimates
from psm_ros.numerics.ops import mat, vec

if TYPE_CHECKING:
    from psm_ros.models.model import Model

MAX_STEPS_AHEAD = 1_000_000
MAX_DERIVATIVES = 5000
FAR_MORE = 2.0  # times the usual error
SIGNS = np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]])  # of errors, with no two channels in step


class LiveFilter(Live[Weights]):
    """Made by `Model.filter` or `Model.filters`."""

    def __init__(
        self,
        model: "Model",
        device: str,
        streams: tuple[int, ...],
        library: str = "",
        wait: bool = True,
    ) -> None:
        """`library` runs its steps in place of the kind's own. See `make_engine` for `wait`."""
        weights, columns = model.weights, model.columns
        engine = make_engine(weights, library or model.library, device, streams, wait)
        super().__init__(weights, engine)
        self.device = device
        self._use(model)
        self._observation_names = columns.observation_names
        self._action_names = columns.action_names
        self._target_names = columns.target_names
        self._denoiser = Denoiser(weights)
        self._horizon = len(weights.monitor.intervals.usual)
        self.plan_shape = *self._streams, self._horizon, self._d_a

    @property
    def surprise(self) -> Surprise:
        """A score, which normal behaviour passes in one step of 10^score, and the channel."""
        state = self._engine.state
        scale = self._weights.monitor.surprise
        if not self._streams:
            return surprise(scale, state.averages, state.jolts)
        each = map(partial(surprise, scale), state.averages, state.jolts)
        return Surprise._make(map(np.array, zip(*each, strict=True)))

    @property
    def is_compiling(self) -> bool:
        """Whether it runs uncompiled, and so slowly, for now."""
        return any(getattr(engine, "is_compiling", False) for _, engine in self._engines())

    @property
    def misfit(self) -> float:
        """The largest recent one-step error of any channel that errs far more than usual.

        It is a share of that channel's standard deviation. Unlike the surprise, it says whether
        the difference is of any size.
        """
        scale = self._weights.monitor.errors
        recent = mat(self._engine.state.averages, AVERAGES)[..., MEDIUM, :]
        errors = np.exp(recent + mat(scale.usual, AVERAGES)[MEDIUM]) / scale.gain
        return float(np.where(recent > np.log(FAR_MORE), errors, 0).max())

    @property
    def readings(self) -> Floats:
        """The last observation, with its prediction in place of what was missing or a glitch."""
        return self._engine.state.level

    @property
    def ages(self) -> Floats:
        """For each reading, the steps since a usable one came."""
        return self._engine.state.age

    @property
    def commands(self) -> Floats:
        """The last action, with the one before it in place of what was missing."""
        units = self._weights.units
        newest = self._engine.state.past_actions[..., : self._d_a]
        return units.action_mean + newest / (units.action_gain + 1e-300)

    @property
    def commands_are_steady(self) -> bool:
        """Whether it has commands, and none of them has changed within its window."""
        window = self._engine.state.past_actions
        return self._d_a > 0 and bool((window[..., self._d_a :] == window[..., : -self._d_a]).all())

    def filtered(self) -> Estimate:
        """The readings at the end of the last step, less noisy where the belief tracks them."""
        return Estimate.of(
            *self._denoiser(self._weights, self._widening, self._engine.state),
            self._observation_names,
        )

    def estimate(self, next_actions: ArrayLike | None = None) -> Estimate:
        """The targets at the end of the last step, or else after each of these actions."""
        if not self._target_names:
            raise InputError("this model was fitted without targets")
        now = self._estimate()
        if next_actions is None:
            return Estimate.of(*now, self._target_names)
        mean, std = self.predict(next_actions)
        targets = self.targets_along(next_actions, mean)
        # The targets are as uncertain as readings that err by their standard deviations make them.
        signs = SIGNS[:, np.arange(self._d_o) % len(SIGNS)]
        others = [self.targets_along(next_actions, mean + one * std) for one in signs]
        variance = np.square(np.subtract(others, targets)).mean(0) + now[1][..., None, :] ** 2
        return Estimate.of(targets, np.sqrt(variance), self._target_names)

    def targets_along(self, next_actions: ArrayLike | None, readings: Floats) -> Floats:
        """The estimates after each action, if these were the readings. The filter is unchanged."""
        actions = self._plan(next_actions)
        if actions.shape[:-2] != self._streams:
            return np.array(list(map(self.targets_along, actions, readings)))
        saved = self.snapshot()
        found = []
        try:
            for action, observation in zip(
                actions.swapaxes(0, -2), readings.swapaxes(0, -2), strict=True
            ):
                self.update(action, observation)
                found.append(self._targets())
        finally:
            self.restore(saved)
        return np.stack(found, -2)

    def _targets(self) -> Floats:
        if self._model.coasting:
            return LiveFilter._estimate(self)[0]
        estimator = self._weights.estimator
        return estimator.mean + estimator.scale * self._engine.state.targets

    def _estimate(self) -> tuple[Floats, Floats]:
        estimator, coasting = self._weights.estimator, self._model.coasting
        return estimates(estimator, self._widening, coasting, self._engine.state)

    def _use(self, model: "Model") -> None:
        self._model = model
        self._weights = model.weights
        self._widening = Widening.of(model.weights)
        self._predictor = predictor_for(model, self._engine, self.device)
        self._pure: Any = None

    def _new(self) -> Self:
        return type(self)(self._model, self.device, self._streams)

    def adopt(self, model: "Model") -> None:
        """Go on, from the present state, with an adapted copy of this filter's model."""
        self._engine.adopt(model.weights)
        self._use(model)
        state = self._engine.state
        # The belief and the record were the old model's, so the new filter reads the window anew.
        weights = model.weights
        belief = weights.filter.initial + 0 * state.belief
        readings = mat(state.past_observations, weights.window)
        actions = mat(state.past_actions, weights.window)
        for step in reversed(range(weights.window)):
            belief = weights.filter.update(belief, actions[..., step, :], readings[..., step, :])
        self._engine.state = state._replace(belief=belief, record=0 * state.record)

    def predict(self, next_actions: ArrayLike | None = None) -> Prediction:
        """What will be observed if these actions, one row a step, are applied from now on.

        A model without actions takes None for its horizon, or an array of shape (steps, 0). One
        stream also takes several plans at once, as (plans, steps, actions).
        """
        return Prediction.of(*self._predictor(self._plan(next_actions)), self._observation_names)

    def jacobians(self, next_actions: ArrayLike | None = None) -> Jacobians:
        """The derivatives of the predicted mean by the `state` and the actions. It needs torch."""
        actions = self._plan(next_actions)
        if actions.ndim > 2 or len(actions) * self._d_o > MAX_DERIVATIVES:
            raise InputError(
                f"Jacobians are of one plan of one stream, with up to {MAX_DERIVATIVES} steps "
                "times observations"
            )
        self._pure = self._pure or self._model.pure()
        from psm_ros.models.pure.jacobians import jacobians

        return jacobians(self._pure, self.state, actions)

    def outcomes(self, plans: Floats) -> tuple[Floats, Floats]:
        """The mean readings and the targets under each plan, as quickly as they can be had."""
        if isinstance(self._predictor, RollOutPredictor):
            readings, targets = self._predictor.with_targets(plans)
            return readings, targets
        readings = self.predict(plans).mean
        return readings, self.targets_along(plans, readings)

    def probabilities(self, next_actions: ArrayLike | None = None) -> Floats:
        """Of a discrete model: (steps, symbols), in the order of `Model.symbols`."""
        head = discrete_head(self._weights)
        units = self._weights.units
        actions = self._plan(next_actions)
        *rows, steps, _ = actions.shape
        if steps > self._horizon:
            raise InputError(f"probabilities reach {self._horizon} steps, not {steps}")
        commands = ((actions - units.action_mean) * units.action_gain).clip(-1e6, 1e6)
        belief = self._engine.state.belief + np.zeros((*rows, 1), np.float32)
        found = mat(head.probabilities(belief, vec(commands), steps).astype(np.float64), steps)
        return found / found.sum(-1, keepdims=True)

    def _plan(self, next_actions: ArrayLike | None) -> Floats:
        if next_actions is None and not self._d_a:
            return np.zeros(self.plan_shape)
        if isinstance(next_actions, Mapping):  # of a sequence for each command
            next_actions = np.transpose(by_name(next_actions, self._action_names, "next_actions"))
        elif hasattr(next_actions, "columns"):
            next_actions = by_name(next_actions, self._action_names, "next_actions")
        actions = as_floats(next_actions, "next_actions")
        shape = actions.shape
        rows = shape[:-2] == self._streams if self._streams else 2 <= len(shape) <= 3
        if not rows or shape[-1] != self._d_a:
            wanted = ", ".join(map(str, (*self._streams, "steps", self._d_a)))
            raise InputError(f"next_actions must have shape ({wanted}), not {shape}")
        steps = math.prod(shape[:-1])
        if not 1 <= steps <= MAX_STEPS_AHEAD:
            raise InputError(f"can predict 1 to {MAX_STEPS_AHEAD} steps, not {steps}")
        if np.count_nonzero(np.isfinite(actions)) < actions.size:
            raise InputError("next_actions holds NaN or infinity")
        return actions


def discrete_head(weights: Weights) -> DiscreteHead:
    if not isinstance(weights.head, DiscreteHead):
        raise InputError("this model is continuous: fit an hmm or a psrnn on discrete readings")
    return weights.head
