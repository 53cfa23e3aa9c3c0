"""A small model of every kind, and data that suits it."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch

import psm_ros
from psm_ros.models.registry import KINDS
from support.systems import pendulum
from support.textbook import Chain


class Leaky(NamedTuple):
    """A user's own kind, as docs/family.md builds it."""

    weights: torch.Tensor
    initial: torch.Tensor

    refined = ("weights",)

    @classmethod
    def fit(cls, stages):
        def step(w):
            return torch.cat([w.history, w.action, w.observation], 1)

        now, later = stages.stage_one(
            lambda w: [(w.history, w.future_observations), (step(w), w.next_observations)]
        )
        w = stages.windows
        states = now(w.history)
        inputs = torch.cat([states, w.action, w.observation], 1)
        return cls(stages.stage_two(inputs, later(step(w)), 0.01), states.mean(0))

    def update(self, belief, action, observation):
        return torch.cat([belief, action, observation], -1).clip(-9, 9) @ self.weights


CASES = (*KINDS, "discrete psrnn", "own")
DISCRETE = ("hmm", "discrete psrnn")


def data(case, steps, seed):
    """Two channels and one command."""
    if case not in DISCRETE:
        return pendulum(steps, seed)
    symbols, commands = Chain(0, commands=2).run(steps, seed)
    return np.hstack([symbols // 2, symbols % 2]), commands


@cache
def fitted(case):
    observations, actions = data(case, 1500, 0)
    kind = Leaky if case == "own" else case.removeprefix("discrete ")
    brief = psm_ros.Settings(refinement_steps=64, samples=150 if case == "hse-psr" else None)
    return psm_ros.fit(
        observations, actions, kind, targets=observations[:, 1:] ** 2, settings=brief
    )
