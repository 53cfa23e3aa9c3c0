"""Simulated robots that need memory, in the form of the reference's `state_sets.SYSTEMS`."""

import numpy as np
from harness import reference

state_sets = reference("state_sets")
DT, System, jump = state_sets.DT, state_sets.System, state_sets.jump
smooth, stepped = state_sets.smooth, state_sets.stepped


def wind(x, u, rng):
    """A drone along one axis, with quadratic drag in a gusting wind."""
    speed, tilt, gust = x.T
    air = speed - gust
    speed = speed + DT * (4 * tilt - 0.8 * air * abs(air) - 0.5 * air)
    gust = gust * (1 - DT / 15) + 0.012 * rng.normal(size=len(x))
    return np.stack([speed, tilt + DT * 7 * (u[0] - tilt), gust], 1)


def battery(x, u, rng):
    """A wheel whose supply sags under load, and recovers in about four seconds."""
    speed, sag = x.T
    current = u[0] * (1 - 0.6 * sag) - 0.7 * speed
    speed = speed + DT * (8 * current - 0.6 * np.tanh(10 * speed)) + 0.002 * rng.normal(size=len(x))
    return np.stack([speed, sag + DT * (2.5 * abs(current) - sag) / 4], 1)


def flexible(x, u, rng):
    """A link on a stiffening spring, driven through a servo. Both encoders are coarse."""
    motor, link, speed = x.T
    twist = motor - link
    speed = speed + DT * (25 * twist + 60 * twist**3 - 0.6 * speed - 4 * np.sin(link))
    speed = speed + 0.004 * rng.normal(size=len(x))
    return np.stack([motor + DT * 3 * np.tanh(2 * (u[0] - motor)), link + DT * speed, speed], 1)


def cargo(x, u, rng):
    """A boat that turns more slowly when laden. Its cargo changes now and then."""
    surge, yaw, mass = x.T
    surge = surge + DT * (4 * u[0] - 3 * surge * abs(surge) - surge) / mass
    yaw = yaw + DT * (5 * u[1] * (0.5 + abs(surge)) - 4 * yaw) / mass
    waves = 0.003 * rng.normal(size=(2, len(x)))
    return np.stack([surge + waves[0], yaw + waves[1], jump(mass, 0.6, 2.0, 20, rng)], 1)


SYSTEMS = {
    "wind": System((0, 0, 0), wind, lambda x: x[:, :1], (0.08,), smooth),
    "battery": System((0, 0.2), battery, lambda x: x[:, :1], (0.04,), stepped),
    "flexible": System((0, 0, 0), flexible, lambda x: x[:, :2], (0.05, 0.1), smooth),
    "cargo": System(
        (0, 0, 1), cargo, lambda x: x[:, :2], (0.04, 0.05), lambda n, r: smooth(n, r, 2)
    ),
}


def square_waves(name, seed):
    """Two minutes of smooth commands to train on, and one of square waves to test on.

    The sensors have a tenth of their usual noise, so that the model's own errors show.
    """
    system = (state_sets.SYSTEMS | SYSTEMS)[name]
    system = system._replace(noise=tuple(0.1 * noise for noise in system.noise))
    train = state_sets.simulate(system, 6000, 2 * seed)
    width = train.commands.shape[1]
    sudden = system._replace(commands=lambda steps, rng: stepped(steps, rng, width, idle=0))
    return [train[:2]], [state_sets.simulate(sudden, 3000, 2 * seed + 1)[:2]]
