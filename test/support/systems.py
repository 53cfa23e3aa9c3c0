"""Small simulated systems, and an error measure written independently of the package's."""

import numpy as np
from scipy.signal import lfilter


def pendulum(steps, seed):
    """A driven, damped pendulum with noisy readings of its angle and speed."""
    random = np.random.default_rng(seed)
    actions = random.uniform(-1, 1, (steps // 3 + 1, 1)).repeat(3, 0)[:steps]
    angle = speed = 0.0
    states = []
    for (torque,) in actions:
        for _ in range(4):
            speed += 0.025 * (6 * torque - 9 * np.sin(angle) - 1.5 * speed - 0.5 * speed**3)
            angle += 0.025 * speed
        states.append((angle, speed))
    return np.array(states) + random.normal(0, 0.005, (steps, 2)), actions


def motion(steps, seed=0):
    """20 readings that resonate and saturate, under 4 commands."""
    random, mixing = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(4, 20))
    actions = random.normal(size=(steps, 4))
    driven = lfilter([0.3], [1, -1.4, 0.6], actions @ mixing, 0)
    return random.normal(np.tanh(driven / 3), 0.02), actions


def run(live, observations, actions):
    for observation, action in zip(observations, actions, strict=True):
        live.update(action, observation)
    return live


def residuals(model, observations, actions, steps=10):
    """Errors and predicted standard deviations, (origins, steps, channels)."""
    live, errors, stds = model.filter(), [], []
    for t in range(len(observations) - steps + 1):
        if t >= 20:
            mean, std = live.predict(actions[t : t + steps])
            errors.append(mean - observations[t : t + steps])
            stds.append(std)
        live.update(actions[t], observations[t])
    return np.array(errors), np.array(stds)


def relative_error(model, observations, actions):
    """Mean squared error as a share of the variance."""
    return np.mean((residuals(model, observations, actions)[0] / observations.std(0)) ** 2)
