"""Chooses the data that a fit holds in memory."""

from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.training.settings import WINDOW, Job

HELD_STEPS, HELD_VALUES = 200_000, 8_000_000
PICTURE = 200  # values that a thumbnail counts as
STRETCHES = 200


def held_part(corpus: Corpus, job: Job) -> tuple[list[Episode], Corpus]:
    """All of it, or else stretches spread over it, and the rest."""
    least = WINDOW + job.horizon
    usable = corpus.at_least(least)
    if usable.steps - WINDOW * len(usable.parts) < 8 * job.horizon:
        raise too_little(corpus, job.horizon)
    [first] = usable.stretches([0], 1).load()
    width = first.observations.shape[1] + first.actions.shape[1] + PICTURE * len(first.pictures)
    most = job.settings.held_steps or min(HELD_STEPS, HELD_VALUES // width)
    if usable.steps <= most:
        return usable.load(), Corpus([])
    held, rest = usable.split(most, max(most // STRETCHES, 10 * least))
    return held.load(), rest.at_least(least)


def too_little(corpus: Corpus, horizon: int) -> InputError:
    longest = max((part.steps for part in corpus.parts), default=0)
    return InputError(
        f"too little data: {corpus.steps} steps, of which at most {longest} in a row. "
        f"A horizon of {horizon} needs about {WINDOW + max(8 * horizon, 40)} in a row, or more in "
        f"recordings of at least {WINDOW + horizon} steps each"
    )
