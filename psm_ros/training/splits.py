"""Sets data aside that a fit never sees, to score it on."""

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.training.settings import WINDOW

SHARE = 0.15
WHOLE_EPISODES = 7  # with this many of similar length, whole ones are held out
MOST_STRETCHES = 5


def least_frames(horizon: int) -> int:
    return 4 * WINDOW + 16 * horizon


def split(
    episodes: list[Episode], horizon: int, period_s: float
) -> tuple[list[Episode], list[Episode]]:
    """Training and held-out episodes.

    A long recording gives up several stretches, since its end alone is often a robot at rest. Each
    comes with the WINDOW steps before it, which warm the filter up and are not scored.
    """
    episodes = _usable(episodes, horizon, period_s)
    total = sum(episode.steps for episode in episodes)
    if max(episode.steps for episode in episodes) * WHOLE_EPISODES <= total:
        every = round(1 / SHARE)
        training = [e for index, e in enumerate(episodes, 1) if index % every]
        return training, episodes[every - 1 :: every]
    return _stretches(episodes, horizon)


def hold_out_each(
    episodes: list[Episode], horizon: int, period_s: float
) -> tuple[list[Episode], list[Episode]]:
    """Each episode gives up stretches of its own, which then stay the same as episodes are added.

    So an earlier model has not seen what a later one holds out, and the two can be compared.
    """
    parts = [_stretches([episode], horizon) for episode in _usable(episodes, horizon, period_s)]
    return [e for training, _ in parts for e in training], [e for _, held in parts for e in held]


def _usable(episodes: list[Episode], horizon: int, period_s: float) -> list[Episode]:
    frames = sum(episode.steps for episode in episodes)
    episodes = [episode for episode in episodes if episode.steps >= WINDOW + horizon]
    total, least = sum(episode.steps for episode in episodes), least_frames(horizon)
    if total < least:
        broken = f", only {total} of them in runs without a gap" if total < frames else ""
        raise InputError(
            f"too little data: {frames} frames ({frames * period_s:.1f} s){broken}. A fit needs "
            f"at least {least} ({least * period_s:.1f} s), and does better with minutes"
        )
    return episodes


def _stretches(episodes: list[Episode], horizon: int) -> tuple[list[Episode], list[Episode]]:
    total = sum(episode.steps for episode in episodes)
    stretches = min(max(int(SHARE * total // (4 * horizon)), 1), MOST_STRETCHES)
    length = max(round(SHARE * total / stretches), horizon)
    starts = [(k + 1) * total // stretches - length for k in range(stretches)]
    training, held_out, offset = [], [], 0
    for episode in episodes:
        done = 0
        for start in starts:
            first, stop = max(start - offset, WINDOW), min(start + length - offset, episode.steps)
            if stop - first >= horizon:
                training.append(episode.cut(done, first))
                held_out.append(episode.cut(first - WINDOW, stop))
                done = stop
        training.append(episode.cut(done, episode.steps))
        offset += episode.steps
    return [episode for episode in training if episode.steps], held_out
