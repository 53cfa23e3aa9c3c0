"""Scores a cloned policy by running it inside a model of the robot.

Its error on the recorded commands cannot do that. Smooth commands are best predicted by the last
one, and a policy that copies its own last command never answers what it sees.
"""

from collections.abc import Sequence

import numpy as np

from psm_ros.control.rpsp.network import Network
from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.core.episode import Episode
from psm_ros.models.model import Model

STARTS = 60
STEPS = 50  # of each run, or half of the longest episode
WORST = 1.0  # the most that one run counts, lest the few that meet something unforeseen decide


def closed_loop_error(network: Network, model: Model, episodes: Sequence[Episode]) -> float:
    """How far the imagined readings stray from the recorded ones, as a share of their variance.

    Each run starts from a recorded moment.
    """
    steps = min(STEPS, max(episode.steps for episode in episodes) // 2)
    stride = max(sum(max(episode.steps - steps, 0) for episode in episodes) // STARTS, 1)
    gain = 1 / (np.nanstd(np.concatenate([e.observations for e in episodes]), 0) + 1e-9)
    gain *= model.weights.units.gain > 0
    robot = model.filter()
    actor = RpspPolicy(network=network).filter()
    errors = []
    for episode in episodes:
        robot.reset()
        actor.reset()
        for now in range(episode.steps - steps):
            robot.update(episode.actions[now], episode.observations[now])
            actor.update(episode.actions[now], episode.observations[now])
            if now % stride:
                continue
            saved = robot.snapshot(), actor.snapshot()
            imagined = []
            for _ in range(steps):
                action = np.nan_to_num(actor.act())
                imagined.append(robot.predict(action[None]).mean[0])
                robot.update(action, imagined[-1])
                actor.update(action, imagined[-1])
            robot.restore(saved[0])
            actor.restore(saved[1])
            misses = (imagined - episode.observations[now + 1 : now + 1 + steps]) * gain
            errors.append(np.fmin(np.square(misses[~np.isnan(misses)]).mean(), WORST))
    return float(np.mean(errors))
