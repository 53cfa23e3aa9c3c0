"""The two systems of thesis 6.5, as training and test episodes."""

import gymnasium
import numpy as np
from harness import Episodes, reference


def oscillator() -> tuple[Episodes, Episodes]:
    return next(reference("real_sets").array_sets())[1:]


def swimmer(held: int = 1, steps: int = 100, seed: int = 100) -> tuple[Episodes, Episodes]:
    """MuJoCo's, under uniform commands that each last `held` steps.

    It shows its joints' angles and its nose's velocity, with noise of 5% of their spread.
    """
    task, random, runs = gymnasium.make("Swimmer-v5"), np.random.default_rng(seed), []
    for _ in range(35):
        task.reset(seed=int(random.integers(2**31)))
        actions = random.uniform(-1, 1, (steps, 2)).repeat(held, 0)[:steps]
        state = np.array([task.step(action)[0] for action in actions])
        velocity = (state[:, 3] + 1j * state[:, 4]) * np.exp(-1j * state[:, 0])
        runs.append((np.column_stack([state[:, 1:3], velocity.real, velocity.imag]), actions))
    noise = 0.05 * np.vstack([o for o, _ in runs]).std(0)
    runs = [(random.normal(o, noise), a) for o, a in runs]
    return runs[:25], runs[25:]


def swimming(seed: int = 100) -> tuple[Episodes, Episodes]:
    """For models without commands: a gait whose pace drifts, with a fifth of the steps random."""
    task, random, runs = gymnasium.make("Swimmer-v5"), np.random.default_rng(seed), []
    for _ in range(30):
        task.reset(seed=int(random.integers(2**31)))
        phase = np.cumsum(random.normal(random.uniform(0.15, 0.3), 0.02, (200, 1)))[:, None]
        gait = np.sin(phase + random.uniform(0, 7) + np.array([0, 1.5]))
        actions = np.where(random.random((200, 1)) < 0.2, random.uniform(-1, 1, (200, 2)), gait)
        runs.append(np.array([task.step(action)[0][1:3] for action in actions]))
    runs = [(o, o[:, :0]) for o in random.normal(runs, 0.05 * np.std(runs, (0, 1)))]
    return runs[:24], runs[24:]
