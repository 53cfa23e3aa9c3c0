"""The hmm kind beside the forward algorithm and EM, and the knowledge tracing of thesis 3.5.1."""

import logging

import numpy as np
from harness import header, row, timed
from hmmlearn.hmm import CategoricalHMM
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support.textbook import Chain, bits, probabilities_of

import psm_ros

SYSTEMS = range(100, 106)
SPLITS = 100
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def expectation_maximisation(symbols, states):
    """The best of five starts, as about half stall. It is told the true number of states."""
    options = {"n_iter": 1000, "implementation": "scaling"}
    peers = [CategoricalHMM(states, random_state=k, **options).fit(symbols) for k in range(5)]
    return max(peers, key=lambda peer: peer.monitor_.history[-1])


def hmm() -> None:
    titles = "Distance", "Bits: true", "psm_ros", "EM", "Fit (ms)", "EM (ms)", "Times faster"
    header("Commands", "Steps", *titles)
    psm_ros.fit(*Chain(0).run(300, 0), kind="hmm")
    for commands in (1, 2):
        for steps in (2000, 20_000, 100_000):
            found = []
            for seed in SYSTEMS:
                chain = Chain(seed, commands=commands)
                train, test = chain.run(steps, 1), chain.run(10_000, 2)
                model, fit_s = timed(psm_ros.fit, *train, kind="hmm")
                ours, true = probabilities_of(model, *test), chain.probabilities(*test)
                theirs, peer_s = np.nan, np.nan
                if commands == 1:
                    peer, peer_s = timed(expectation_maximisation, train[0].astype(int), 3)
                    theirs = -peer.score(test[0].astype(int)) / len(true) / np.log(2)
                scores = bits(true, test[0]), bits(ours, test[0]), theirs
                found.append([np.abs(ours - true).sum(1).mean() / 2, *scores, fit_s, peer_s])
            distance, *scores, fit_s, peer_s = np.mean(found, 0)
            scores = [f"{score:.4f}" for score in scores]
            times = round(1e3 * fit_s), f"{1e3 * peer_s:.0f}", f"{peer_s / fit_s:.3g}"
            cells = commands if commands > 1 else "none", steps, distance, *scores, *times
            row(*("" if cell == "nan" else cell for cell in cells))


def students(count, guess, slip, random):
    """Runs of 24 answers, and the true filter's chance that each is right.

    A skill is learnt at a rate of 0.1 and forgotten at 0.02.
    """
    known, belief, rows = random.random(count) < 0.3, np.full(count, 0.3), []
    for _ in range(24):
        right = random.random(count) < np.where(known, 1 - slip, guess)
        chance = guess + (1 - slip - guess) * belief
        belief = 0.1 + 0.88 * belief * np.where(right, (1 - slip) / chance, slip / (1 - chance))
        known = random.random(count) < np.where(known, 0.98, 0.1)
        rows.append((right, chance))
    return np.array(rows, float).transpose(1, 2, 0)


def tracing() -> None:
    titles = "Mean absolute error", "From the true filter", f"Of {SPLITS}, won against Spec-HMM"
    header("Guess, slip", "Model", *titles)
    for rates in ([0.3, 0.15], [0.4, 0.3]):
        _tracing(rates)


def _tracing(rates: list[float]) -> None:
    """A tree that is grown in full counts each joint history, as Feat-HMM's indicators do."""
    models = {
        "Spec-HMM": {"history": 1},
        "Feat-HMM": {"history": 4, "regressor": DecisionTreeClassifier(random_state=0)},
        "LR-HMM": {"history": 4, "regressor": LogisticRegression()},
    }
    errors: dict[str, list[tuple[float, float]]] = {name: [] for name in (*models, "default")}
    for split in range(SPLITS):
        answers, true = students(325, *rates, np.random.default_rng(100 + split))
        runs = list(answers[..., None])
        for name, found in errors.items():
            options = {"future": 1, "state_size": 2, **models[name]} if name in models else {}
            model = psm_ros.fit(runs[:200], None, "hmm", 1, settings=psm_ros.Settings(**options))
            made = np.array([probabilities_of(model, run, run[:, :0])[:, 1] for run in runs[200:]])
            found.append((np.abs(made - answers[200:]).mean(), np.abs(made - true[200:]).mean()))
    for name, found in errors.items():
        won = (np.array(found) < errors["Spec-HMM"]).sum(0).tolist()
        row(rates, name, *(f"{x:.4f}" for x in np.mean(found, 0)), won if any(won) else "")
