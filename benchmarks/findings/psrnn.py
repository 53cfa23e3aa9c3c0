"""PSRNN beside a GRU and an LSTM of as many parameters, and the factored one beside the dense."""

import copy
import multiprocessing
import time
from pathlib import Path

import numpy as np
import torch
from harness import error, fit, header, reference, row, timed
from support.textbook import Chain, bits, probabilities_of

from findings.systems import swimming
from psm_ros import Settings
from psm_ros.core import tree
from psm_ros.numerics.sketch import TensorSketch, cp_als, cp_deflation
from psm_ros.training.random_features import Rng

SEEDS = (0, 1, 2)
STEPS, BATCH, LENGTH = 1600, 24, 40


def parameters(model) -> int:
    """Those that refinement moves."""
    moved = tree.leaves(model.weights.filter) | tree.leaves(model.weights.head, "head.")
    fixed = ("features.", "head.symbols") if hasattr(model.weights.head, "symbols") else ("none",)
    return sum(x.size for name, x in moved.items() if not name.startswith(fixed))


def recurrent(cell, size, inputs, targets, cost, seed):
    """The best on validation of a network of about `size` parameters, under a linear head."""
    torch.manual_seed(seed)
    d, outputs = inputs.shape[2], targets[0, 0].numel()

    def build(width):
        return torch.nn.ModuleList(
            [cell(d, width, batch_first=True), torch.nn.Linear(width, outputs)]
        )

    net = min(
        map(build, range(4, 128)), key=lambda n: abs(sum(map(torch.numel, n.parameters())) - size)
    )

    def run(net, x):
        return net[1](net[0](x)[0]).view(*x.shape[:2], *targets.shape[2:])

    adam, cut, best = torch.optim.Adam(net.parameters()), round(0.85 * len(inputs)), (np.inf, net)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 0.01, total_steps=STEPS)
    for step in range(STEPS):
        times = torch.randint(targets.shape[1] - LENGTH, (BATCH, 1)) + torch.arange(LENGTH)
        rows = torch.randint(cut, (BATCH, 1))
        adam.zero_grad()
        cost(run(net, inputs[rows, times])[:, 10:], targets[rows, times][:, 10:]).backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        adam.step()
        schedule.step()
        if step % 50 == 49:
            made = run(net, inputs[cut:, : targets.shape[1]]).detach()
            if (found := float(cost(made[:, 19:], targets[cut:, 19:]))) < best[0]:
                best = found, copy.deepcopy(net)
    return lambda x: run(best[1], x).detach()


def psrnn() -> None:
    (train, test), chain = swimming(), Chain(100, 6, 8)
    text, unseen = chain.run(20_000, 1), chain.run(10_000, 2)
    x, x_test = (torch.tensor(np.array([o for o, _ in part])).float() for part in (train, test))
    mean, std = x.mean((0, 1)), x.std((0, 1))
    ahead = ((x - mean) / std)[:, 1:].unfold(1, 10, 1).mT
    letters, letters_test = (torch.eye(8)[part[0][:, 0].astype(int)] for part in (text, unseen))
    letters = letters.view(100, 200, 8)
    header("Model", "Swimmer: ten-step error", "Chain: bits")

    def show(name, continuous, discrete):
        row(name, list(map(continuous, SEEDS)), [f"{discrete(seed):.4f}" for seed in SEEDS])

    for name, options in {
        "PSRNN, two-stage regression only": {"quick": True},
        "PSRNN, refined": {},
        "PSRNN, refined from a random start": {"settings": Settings(start="random")},
    }.items():
        options |= {"kind": "psrnn"}
        show(
            name,
            lambda seed, o=options: error(fit(train, seed=seed, **o), train, test),
            lambda seed, o=options: bits(
                probabilities_of(fit([text], horizon=1, seed=seed, **o), *unseen)[1:], unseen[0][1:]
            ),
        )
    sizes = [
        parameters(fit(data, kind="psrnn", horizon=horizon, quick=True))
        for data, horizon in ((train, 10), ([text], 1))
    ]
    for cell in (torch.nn.GRU, torch.nn.LSTM):

        def continuous(seed, cell=cell):
            net = recurrent(cell, sizes[0], (x - mean) / std, ahead, torch.nn.MSELoss(), seed)
            made = (net((x_test - mean) / std)[:, 19:-10] * std + mean).flatten(0, 1)
            return reference("yardstick").score(made.numpy(), train, test)

        def discrete(seed, cell=cell):
            net = recurrent(cell, sizes[1], letters, letters[:, 1:], _log_loss, seed)
            return bits(net(letters_test[None])[0, :-1].softmax(1).numpy(), unseen[0][1:])

        show(cell.__name__, continuous, discrete)
    row("The true chain", "", f"{bits(chain.probabilities(*unseen)[1:], unseen[0][1:]):.4f}")
    print(f"\nParameters: {sizes[0]} and {sizes[1]}.")


def _log_loss(logits, indicators):
    return -(logits.log_softmax(-1) * indicators).sum(-1).mean()


def _large(options):
    """In a process of its own, for its memory."""
    train, test = swimming()
    fit(train[:4], kind="psrnn", quick=True)
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak_mb()
    settings = Settings(state_size=200, **options)
    kind = "factored-psrnn" if settings.factors else "psrnn"
    model, fit_s = timed(fit, train, kind=kind, settings=settings)
    grown, live, times = _peak_mb() - before, model.filter(), []
    for observation in np.vstack([o for o, _ in test]):
        start = time.perf_counter()
        live.update(None, observation)
        times.append(time.perf_counter() - start)
    stored = sum(x.nbytes for x in tree.leaves(model.weights.filter).values()) / 1e6
    return error(model, train, test), fit_s, round(grown), stored, 1e6 * np.median(times)


def _peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3


def factored() -> None:
    header("State of 200", "Ten-step error", "Fit (s)", "Fit (MB)", "Filter (MB)", "Step (µs)")
    closed = {"refinement_steps": 0}
    for name, options in {
        "Dense": closed,
        "60 factors, by deflation": {"factors": 60, **closed},
        "60 factors, by ALS": {"factors": 60, "decomposition": "als", **closed},
        "Dense, refined": {"refinement_steps": 400},
        "60 factors, by deflation, refined": {"factors": 60, "refinement_steps": 400},
    }.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            row(name, *pool.apply(_large, (options,)))
    print()
    header("Terms recovered of 50", "Relative residual: deflation", "ALS")
    rng = Rng(0, torch.device("cpu"))
    true = [torch.nn.functional.normalize(rng.normal(50, 200).float()) for _ in range(3)]
    true[0] /= torch.arange(1, 51)[:, None]

    def inner(x, y):
        return float(((x[0] @ y[0].mT) * (x[1] @ y[1].mT) * (x[2] @ y[2].mT)).sum())

    for count in (5, 20, 50):
        residuals = []
        for decompose in (cp_deflation, cp_als):
            sketch = TensorSketch([200] * 3, 10, 8192, rng.uniform)
            sketch.add(*true)
            found = decompose(sketch, count, rng.normal)
            square = inner(found, found) - 2 * inner(found, true) + inner(true, true)
            residuals.append((square / inner(true, true)) ** 0.5)
        row(count, *residuals)
