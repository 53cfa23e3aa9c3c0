"""What a step is worth: its reward, and the chance that it ends the episode. Both are learned."""

from typing import Any, NamedTuple

import numpy as np

from psm_ros.control.rpsp.network import Perceptron, feed_forward
from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes

HOMING = 0.3  # how much less a reward counts, a standard deviation from where episodes start


class Payoff(NamedTuple):
    """Its *features* are a step's reading, that reading's change and the action, standardised."""

    mean: Floats
    gain: Floats
    network: Perceptron  # gives the reward, with
    squares: Floats  # these weights on the features' squares, (features, 1)
    rewards: Floats  # the least and the greatest that were seen, which the network takes to ±1
    hazard: Floats  # log odds, on the features, their squares and 1; empty if no episode has ended
    start: Floats  # the mean features at the start of an episode

    def reward(self, features: Any) -> Any:
        """Of arrays or tensors."""
        return (feed_forward(self.network, features) + (features * features) @ self.squares)[..., 0]

    def along(self, reading: Floats, readings: Floats, actions: Floats) -> Floats:
        """The expected reward in each step of each plan, which follows `reading`."""
        changes = np.diff(readings, axis=1, prepend=np.tile(reading, (len(readings), 1, 1)))
        rows = np.concatenate([readings, changes, actions], -1).reshape(-1, len(self.mean))
        features = ((rows - self.mean) * self.gain).clip(-1e3, 1e3).astype(np.float32)
        low, high = self.rewards
        rewards = low + (high - low) * (np.minimum(self.reward(features), 1) + 1) / 2
        rewards = rewards.reshape(readings.shape[:2])
        if not len(self.hazard):
            return rewards
        odds = np.exp((hazard_terms(features) @ self.hazard).clip(max=50)).reshape(rewards.shape)
        # A slow drift ends an episode too, though later than a plan looks.
        strayed = np.square(features - self.start)[:, : 2 * len(reading)].mean(1)
        return rewards / (1 + HOMING * strayed.reshape(rewards.shape)) * (1 / (1 + odds)).cumprod(1)

    def check_shapes(self, shapes: Shapes) -> None:
        features = 2 * shapes["observations"] + shapes["actions"]
        shapes.vectors(features, "mean", "gain", "start")
        shapes.require(squares=(features, 1), rewards=(2,))
        shapes.require(hazard=((2 * features + 1) * bool(self.hazard.size),))
        shapes.check("network", features, 1)


def hazard_terms(features: np.ndarray) -> np.ndarray:
    return np.hstack([features, features * features, np.ones_like(features[:, :1])])
