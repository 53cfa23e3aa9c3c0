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
from psm_ros.models.symbols.fit import fit_alphabet, fit_codebook, one_hot
from psm_ros.models.symbols.step import Alphabet, Codebook
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import gram_of
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit, Validation
from psm_ros.training.scan import all_beliefs, scan
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline, subsample

MOST_SAMPLES = 1_000_000
SURVEYED = 2000  # histories on which stage two is fitted
TABLE = 16  # entries of the belief that are aimed at
LARGEST_TABLE = 2**14  # of the extended state
HISTORY_FEATURES = 32
MOST_RANK = 16
LEAST_GROUP = 10  # samples of one run of commands
FLOORS = (0.05, 0.5, 3.0)  # over the root of the number of samples
CHECKED = 8000  # steps on which the rank and the floor are chosen,
RUN = 16  # in runs of this many
BURN_IN = 8
PATIENCE = 2  # ranks without a better likelihood
FIRST_STEPS = 20  # episodes, from which on their first steps give the first belief


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    """The filter is its own head."""
    [fold] = timeline.folds(1)
    alphabet, symbols = fit_alphabet(fold)
    codebook = fit_codebook(fold, rng)
    history, future = _window_lengths(len(symbols), len(codebook.offsets), settings)
    stages = Stages(fold, settings, rng, history, future, MOST_SAMPLES)
    states, extended = _stage_one(stages, alphabet, codebook)

    values, axes = torch.linalg.eigh(gram_of(states) / len(states))
    most_rank = min(int((values > 1e-10 * values[-1]).sum()), settings.state_size or MOST_RANK)
    usual = extended.mean((0, 1)).clamp(min=0) + 1e-6 * states.mean(0).clamp(min=1e-6)
    starts = fold.origins(0, future, None)
    starts = starts[fold.position[starts] == 0]
    initial = states.mean(0).clamp(min=1e-9)
    if len(starts) >= FIRST_STEPS and len(codebook.offsets) == 1:
        first = _joint(one_hot(alphabet, fold.future(starts, future)[0]))
        initial = first.mean(0) + initial / len(starts)
    initial = initial / initial.sum()

    def stage_two(rank: int, floor: float) -> Hmm:
        u = axes[:, -rank:]
        floor /= stages.count**0.5
        operators = stages.stage_two(states @ u, (extended @ u).flatten(1), 1e-12)
        emission = stages.stage_two(states @ u, extended.sum(3).flatten(1), 1e-12)
        parts = [u.mT, operators, emission, floor * usual.sum(1), floor * usual, initial]
        return Hmm(alphabet, codebook, symbols, *(part.float().contiguous() for part in parts))

    log_loss = _likelihood_judge(fold, alphabet)
    best = most_rank
    if not settings.state_size:
        losses = {}
        for rank in range(1, most_rank + 1):
            penalty = rank * len(symbols) * len(codebook.offsets) / 2
            losses[rank] = log_loss(stage_two(rank, FLOORS[1])) + penalty
            best = min(losses, key=losses.__getitem__)
            if rank - best >= PATIENCE:
                break
    weights = min((stage_two(best, floor) for floor in FLOORS), key=log_loss)
    beliefs = all_beliefs(weights, fold, fold.origins(validation=True))
    return KindFit(weights, weights, [Validation(fold, weights, beliefs)])


def _window_lengths(symbols: int, commands: int, settings: Settings) -> tuple[int, int]:
    """The steps of the history and of the future."""
    pairs = symbols * commands
    history = settings.history or min(max(HISTORY_FEATURES // pairs, 1), 6)
    future = settings.future or max(k for k in (1, 2, 3) if k == 1 or pairs**k <= TABLE)
    if max(pairs ** (future + 1), pairs * history * 16) > LARGEST_TABLE:
        raise InputError(
            f"an hmm of {symbols} symbols and {commands} commands, with a history of {history} and "
            f"a future of {future}, is too large: the limit is 128 pairs of symbol and command, "
            "and fewer with longer windows"
        )
    return history, future


def _stage_one(stages: Stages, alphabet: Alphabet, codebook: Codebook) -> tuple[Tensor, Tensor]:
    """Each history's belief, and its extended belief as (history, command, symbol, table).

    Each table of the latter sums to the symbol's probability.
    """
    commands = len(codebook.offsets)
    symbols = alphabet.clashes.shape[1]
    d_a = stages.fold.widths[1]

    def commanded(x: Tensor, steps: int) -> Tensor:
        chosen = codebook.encode(x.view(len(x), steps, d_a).float()).argmax(2, keepdim=True)
        return (chosen == torch.arange(commands, device=x.device)).float()

    def past(w: Windows) -> Tensor:
        seen = one_hot(alphabet, w.past_observations)
        return with_constant(outer(seen, commanded(w.past_actions, stages.history)).flatten(1))

    def table(steps: int) -> Tensor:
        """For each history and each run of commands, the probability of each run of symbols."""

        def runs(w: Windows) -> Tensor:
            actions = torch.cat([w.action, w.next_actions], 1)[:, : steps * d_a]
            return _joint(commanded(actions, steps))

        def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
            seen = one_hot(alphabet, torch.cat([w.observation, w.next_observations], 1))
            x = past(w)
            y = _joint(seen[:, :steps])
            if commands == 1:
                return [(x, y)]
            return [(x[rows], y[rows]) for rows in ((runs(w) > 0) | rare).mT]

        rare = commands > 1 and runs(stages.windows_of(MOST_SAMPLES)).sum(0) < LEAST_GROUP
        found = [denoise(histories) for denoise in stages.stage_one(examples, 1e-6)]
        return torch.stack(found, 1) / commands**stages.future

    histories = past(stages.windows_of(SURVEYED)).double()
    states = table(stages.future).flatten(1)
    shape = (len(states), commands, -1, symbols, symbols**stages.future)
    return states, table(stages.future + 1).view(shape).transpose(2, 3).flatten(3)


def _joint(indicators: Tensor) -> Tensor:
    """One indicator of the whole run, from one for each step."""
    return reduce(outer, indicators.unbind(1))


def _likelihood_judge(fold: Timeline, alphabet: Alphabet) -> Callable[[Hmm], float]:
    """Moments are fitted and not the likelihood, so the latter can judge on the training data."""
    runs = subsample(fold.origins(0, RUN, None)[::RUN], CHECKED // RUN)
    rows = runs[:, None] + torch.arange(-BURN_IN, RUN, device=fold.device)
    observation, action, _ = fold.future(rows[:, BURN_IN:].flatten(), 1)
    actual = one_hot(alphabet, observation)[:, 0]

    def log_loss(hmm: Hmm) -> float:
        beliefs = scan(hmm, fold, rows, hmm.initial)[:, BURN_IN:].flatten(0, 1)
        return -float((hmm.probabilities(beliefs, action, 1).log() * actual).sum())

    return log_loss
