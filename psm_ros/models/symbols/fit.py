"""Finds the symbols of discrete readings and commands."""

import numpy as np
import torch
from torch import Tensor

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.models.registry import Kind
from psm_ros.models.symbols.step import Alphabet, Codebook
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import Timeline, subsample

MOST_SYMBOLS = 64
MOST_COMMANDS = 16
CLUSTERS = 4
COMMON = 0.005  # of the steps; a rarer command is taken for the nearest common one


def is_discrete(kind: Kind, episodes: list[Episode], spec: Spec | None) -> bool:
    """Whether the kind takes these readings as symbols. It refuses any that it must and cannot."""
    if kind.discrete == "never":
        return False
    table = np.concatenate([episode.observations for episode in episodes])
    table = table[~np.isnan(table).any(1)]
    if not len(table):
        raise InputError("too little data: no step has all of its readings")
    if kind.discrete == "if possible" and (table != table.round()).any():
        return False
    rows, _ = distinct_rows(table)
    if kind.discrete == "always" and len(rows) > MOST_SYMBOLS:
        counts = [len(np.unique(column)) for column in rows.T]
        column = int(np.argmax(counts))
        name = spec.observation_names[column] if spec else f"observation {column}"
        raise InputError(
            f"an hmm needs discrete readings, with at most {MOST_SYMBOLS} joint values. These have "
            f"{len(rows)}, and {name} alone has {max(counts)}; select modes or contacts only, or "
            "choose another kind"
        )
    return len(rows) <= MOST_SYMBOLS


def distinct_rows(table: Floats) -> tuple[Floats, Integers]:
    """The distinct rows, sorted, and their counts. `np.unique` on rows is many times slower."""
    codes = np.zeros(len(table), np.int64)
    for column in table.T:
        values = np.unique(column)
        codes = codes * len(values) + np.searchsorted(values, column)
        if codes.max() > len(table):
            codes = np.unique(codes, return_inverse=True)[1]
    counts = np.bincount(codes)
    example = np.zeros_like(counts)
    example[codes] = np.arange(len(codes))
    return table[example[counts > 0]], counts[counts > 0]


def fit_alphabet(timeline: Timeline) -> tuple[Alphabet, Tensor]:
    """The alphabet of the readings, and each symbol's values as a row."""
    symbols, _ = distinct_rows(timeline.observations[timeline.known.all(1)].cpu().numpy())
    levels = [(i, value) for i, column in enumerate(symbols.T) for value in np.unique(column)]
    channels, values = (np.array(column) for column in zip(*levels, strict=True))
    clashes = np.where(symbols[:, channels] == values, 0, -1).T
    arrays = [np.eye(symbols.shape[1])[:, channels], values, clashes]
    tensors = (torch.tensor(x, dtype=torch.float32, device=timeline.device) for x in arrays)
    return Alphabet(*map(Tensor.contiguous, tensors)), timeline.observations.new_tensor(symbols)


def one_hot(alphabet: Alphabet, window: Tensor) -> Tensor:
    """(rows, steps, symbols), from rows that hold several steps' readings end to end."""
    return alphabet.encode(window.unflatten(1, (-1, len(alphabet.channels))).float())


def fit_codebook(timeline: Timeline, rng: Rng) -> Codebook:
    """The common commands, or the centres of k-means if the commands are continuous."""
    actions = timeline.actions[timeline.position >= 0]
    rows, counts = distinct_rows(actions.cpu().numpy())
    common = counts >= COMMON * len(actions)
    centres = actions.new_tensor(rows[common])
    if common.sum() > MOST_COMMANDS or counts[common].sum() < 0.7 * len(actions):
        sample = subsample(actions, 5000)
        centres = rng.choice(actions.new_tensor(rows), CLUSTERS).unique(dim=0)
        for _ in range(20):
            nearest = torch.cdist(sample, centres).argmin(1)
            centres = torch.stack([sample[nearest == k].mean(0) for k in nearest.unique()])
    gap = torch.pdist(centres).min() if len(centres) > 1 else 1.0
    sharpness = 100 / gap**2
    offsets = -sharpness * centres.square().sum(1) / 2
    return Codebook((sharpness * centres.mT).float().contiguous(), offsets.float())
