"""Fits a spectral hidden Markov model (thesis 3.3.1 and 6.6.1).

Stage one is the conditional one: for each run of commands, it regresses the indicator of the
coming symbols on the history.
"""

from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor

from psm_ros.core.errors import InputError
from psm_ros.models.filters.hmm.step import Hmm
from psm_ros.models.symbols.fit import fit_alphabet, fit_codebook
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import gram_of
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit, Validation
from psm_ros.training.scan import all_beliefs, scan
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline, thin

MOST_SAMPLES, SURVEYED = 1_000_000, 2000
TABLE = 16  # entries of the belief that are aimed at
LARGEST_TABLE = 2**14  # of the extended state
HISTORY_FEATURES = 32
MOST_RANK = 16
LEAST_GROUP = 10  # samples of one run of commands
FLOORS = (0.05, 0.5, 3.0)  # over the root of the number of samples
CHECKED, RUN, BURN_IN = 8000, 16, 8  # steps on which the rank and the floor are chosen
PATIENCE = 2  # ranks without a better likelihood
FIRST_STEPS = 20  # episodes, from which on their first steps give the first belief


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    [fold], (d_o, d_a) = timeline.folds(1), timeline.widths
    (alphabet, symbols), codebook = fit_alphabet(fold), fit_codebook(fold, rng)
    count, commands = len(symbols), len(codebook.offsets)
    future = settings.future or max(
        k for k in (1, 2, 3) if k == 1 or (count * commands) ** k <= TABLE
    )
    history = settings.history or min(max(HISTORY_FEATURES // (count * commands), 1), 6)
    if max((count * commands) ** (future + 1), count * commands * history * 16) > LARGEST_TABLE:
        raise InputError(
            f"an hmm of {count} symbols and {commands} commands, with a history of {history} and a "
            f"future of {future}, is too large: the limit is 128 pairs of symbol and command, and "
            "fewer with longer windows"
        )
    stages = Stages(fold, settings, rng, history, future, MOST_SAMPLES)

    def seen(x: Tensor) -> Tensor:
        return alphabet.encode(x.unflatten(1, (-1, d_o)).float())

    def told(x: Tensor, steps: int) -> Tensor:
        chosen = codebook.encode(x.view(len(x), steps, d_a).float()).argmax(2, keepdim=True)
        return (chosen == torch.arange(commands, device=x.device)).float()

    def past(w: Windows) -> Tensor:
        pairs = outer(seen(w.past_observations), told(w.past_actions, stages.history))
        return with_constant(pairs.flatten(1))

    def table(run: Callable[[Windows], Tensor], target: Callable[[Windows], Tensor]) -> Tensor:
        """For each history of the sample and each run of commands, the expected target."""
        shares = run(stages.windows_of(MOST_SAMPLES) if commands > 1 else sample).sum(0)

        def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
            x, y, rows = past(w), target(w), (run(w) > 0) | (shares < LEAST_GROUP)
            return [(x[r], y[r]) for r in rows.mT] if commands > 1 else [(x, y)]

        return torch.stack([f(histories) for f in stages.stage_one(examples, 1e-6)], 1)

    def joint(indicators: Tensor) -> Tensor:
        return reduce(outer, indicators.unbind(1))

    sample = stages.windows_of(SURVEYED)
    histories = past(sample).double()
    states = table(
        lambda w: joint(told(w.future_actions, future)),
        lambda w: joint(seen(w.future_observations)),
    ).flatten(1)
    extended = table(
        lambda w: joint(told(torch.cat([w.action, w.next_actions], 1), future + 1)),
        lambda w: joint(seen(torch.cat([w.observation, w.next_observations], 1))),
    )
    # As (sample, command, symbol, table), with each table summing to the symbol's probability.
    extended = extended.view(len(states), commands, -1, count, count**future).transpose(2, 3)
    states, extended = states / commands**future, extended.flatten(3) / commands**future
    values, axes = torch.linalg.eigh(gram_of(states) / len(states))
    most = min(int((values > 1e-10 * values[-1]).sum()), settings.state_size or MOST_RANK)
    usual = extended.mean((0, 1)).clamp(min=0) + 1e-6 * states.mean(0).clamp(min=1e-6)
    starts = fold.origins(0, future, None)
    starts = starts[fold.position[starts] == 0]
    initial = states.mean(0).clamp(min=1e-9)
    if len(starts) >= FIRST_STEPS and commands == 1:
        initial = joint(seen(fold.future(starts, future)[0])).mean(0) + initial / len(starts)

    def model(rank: int, floor: float) -> Hmm:
        u, floor = axes[:, -rank:], floor / stages.count**0.5
        operators = stages.stage_two(states @ u, (extended @ u).flatten(1), 1e-12)
        emission = stages.stage_two(states @ u, extended.sum(3).flatten(1), 1e-12)
        parts = (
            u.mT,
            operators,
            emission,
            floor * usual.sum(1),
            floor * usual,
            initial / initial.sum(),
        )
        single = (part.float().contiguous() for part in parts)
        return Hmm(alphabet, codebook, symbols, *single)

    # Moments are fitted here and not the likelihood, so the latter can judge on the training data.
    runs = thin(fold.origins(0, RUN, None)[::RUN], CHECKED // RUN)
    rows = runs[:, None] + torch.arange(-BURN_IN, RUN, device=fold.device)
    observation, action, _ = fold.future(rows[:, BURN_IN:].flatten(), 1)
    actual = seen(observation)[:, 0]

    def loss(candidate: Hmm) -> float:
        beliefs = scan(candidate, fold, rows, candidate.initial)
        probabilities = candidate.probabilities(beliefs[:, BURN_IN:].flatten(0, 1), action, 1)
        return -float((probabilities.log() * actual).sum())

    losses = {most: 0.0} if settings.state_size else {}
    for rank in range(1, 0 if losses else most + 1):
        losses[rank] = loss(model(rank, FLOORS[1])) + rank * count * commands / 2
        if rank - min(losses, key=losses.__getitem__) >= PATIENCE:
            break
    weights = min((model(min(losses, key=losses.__getitem__), floor) for floor in FLOORS), key=loss)
    beliefs = all_beliefs(weights, fold, fold.origins(validation=True))
    return KindFit(weights, weights, [Validation(fold, weights, beliefs)])
