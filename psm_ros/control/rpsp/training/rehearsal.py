"""Scores a cloned policy by running it inside a model of the robot.

Its error on the recorded commands cannot do that. Smooth commands are best predicted by the last
one, and a policy that copies its own last command never answers what it sees.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from psm_ros.control.rpsp.network import Network
from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.core.episode import Episode
from psm_ros.models.model import Model

STARTS = 60
STEPS = 60  # of each run, or half of the longest episode
AS_GOOD = 1.1  # times the least error, and
NEGLIGIBLE = 0.002  # this much more
WORST = 1.0  # the most that one run counts, lest the few that meet something unforeseen decide


def best_of(
    networks: Iterable[Network], model: Model, episodes: Sequence[Episode]
) -> tuple[Network, bool]:
    """The first that is about as good as any, and whether the model tells them apart at all."""
    scored = [(closed_loop_error(network, model, episodes), network) for network in networks]
    good_enough = AS_GOOD * min(error for error, _ in scored) + NEGLIGIBLE
    chosen = next(network for error, network in scored if error <= good_enough)
    return chosen, any(error > good_enough for error, _ in scored)


def closed_loop_error(network: Network, model: Model, episodes: Sequence[Episode]) -> float:
    """How far runs from recorded moments end from the recording, over the readings' variance.

    A run may be a little behind the recording, or well ahead, since no demonstrator keeps time.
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
            later = episode.observations[now + 3 * steps // 4 : now + 2 * steps]
            squares = np.ma.masked_invalid(np.square((imagined[-1] - later) * gain))
            errors.append(min(squares.mean(1).filled(WORST).min(), WORST))
    return float(np.mean(errors))
