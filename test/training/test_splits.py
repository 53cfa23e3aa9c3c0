import numpy as np
import pytest

from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode
from psm_ros.training.splits import hold_out


@pytest.mark.parametrize("lengths", [[240], [5000], [300, 45, 900], [60] * 5, [100] * 30])
def test_no_scored_step_is_trained_on(lengths):
    parts = np.split(np.arange(sum(lengths), dtype=float)[:, None], np.cumsum(lengths)[:-1])
    training, held_out = hold_out(Corpus.of(Episode(part, part) for part in parts), 10, 0.1)
    trained = {step for episode in training.load() for step in episode.observations[:, 0]}
    scored = {step for episode in held_out for step in episode.observations[20:, 0]}
    assert not trained & scored
    assert 0.05 < len(scored) / sum(lengths) < 0.2
    assert len(trained) > 0.8 * sum(lengths)
