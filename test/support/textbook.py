"""Linear and discrete systems, with their exact filters. The benchmarks use them too."""

import numpy as np
from scipy.linalg import solve_discrete_are


class LinearSystem:
    """x' = A x + B u + w, and o = C x' + v."""

    def __init__(self, seed, states=4, outputs=2, inputs=2):
        random = np.random.default_rng(seed)
        a = random.normal(size=(states, states))
        self.a = 0.95 * a / np.abs(np.linalg.eigvals(a)).max()
        self.b, self.c = random.normal(size=(states, inputs)), random.normal(size=(outputs, states))
        self.q, self.r = 0.3**2 * np.eye(states), 0.5**2 * np.eye(outputs)

    def run(self, steps, seed):
        random = np.random.default_rng(seed)
        actions, x = random.normal(size=(steps, self.b.shape[1])), np.zeros(len(self.a))
        pushes = actions @ self.b.T + random.normal(size=(steps, len(x))) @ self.q**0.5
        states = np.array([x := self.a @ x + push for push in pushes])
        return states @ self.c.T + random.normal(size=(steps, len(self.c))) @ self.r**0.5, actions

    def predictions(self, observations, actions):
        """Of each next reading, by the steady-state Kalman filter."""
        p = solve_discrete_are(self.a.T, self.c.T, self.q, self.r)
        gain = p @ self.c.T @ np.linalg.inv(self.c @ p @ self.c.T + self.r)
        x, found = np.zeros(len(p)), []
        for o, u in zip(observations, actions, strict=True):
            x = self.a @ x + self.b @ u
            found.append(self.c @ x)
            x = x + gain @ (o - found[-1])
        return np.array(found)


class Chain:
    """A hidden Markov model in which the command picks the transition. One command is none."""

    def __init__(self, seed, states=3, symbols=4, commands=1):
        random = np.random.default_rng(seed)
        shifts = np.array([np.roll(np.eye(states), k, 1) for k in range(commands)])
        self.moves = 0.75 * shifts + 0.25 * random.dirichlet(np.ones(states), (commands, states))
        own = np.eye(symbols)[np.arange(states) % symbols]
        self.shows = 0.5 * own + 0.5 * random.dirichlet(np.ones(symbols), states)

    def run(self, steps, seed):
        random = np.random.default_rng(seed)
        commands, moves = random.integers(len(self.moves), size=steps), self.moves.cumsum(2)
        state, pairs = 0, zip(commands, random.random(steps), strict=True)
        states = [state := int(moves[u, state].searchsorted(draw)) for u, draw in pairs]
        symbols = (self.shows.cumsum(1)[states] < random.random((steps, 1))).sum(1)
        return symbols[:, None] * 1.0, commands[:, None][:, : len(self.moves) - 1] * 1.0

    def probabilities(self, observations, actions):
        """Of each next symbol, by the forward algorithm."""
        belief, found = np.full(len(self.shows), 1 / len(self.shows)), []
        for (symbol,), command in zip(observations.astype(int), actions.sum(1), strict=True):
            belief = belief @ self.moves[int(command)]
            found.append(belief @ self.shows)
            belief = belief * self.shows[:, symbol] / found[-1][symbol]
        return np.array(found)


def one_step(model, observations, actions, ask=lambda live, plan: live.predict(plan).mean):
    """What the live filter says of each step, just before it."""
    live, found = model.filter(), []
    for observation, action in zip(observations, actions, strict=True):
        found.append(ask(live, action[None])[0])
        live.update(action, observation)
    return np.array(found)


def probabilities_of(model, observations, actions):
    return one_step(model, observations, actions, lambda live, plan: live.probabilities(plan))


def bits(probabilities, observations):
    """For each symbol, on average."""
    return -np.log2(
        probabilities[np.arange(len(probabilities)), observations[:, 0].astype(int)]
    ).mean()
