import numpy as np
import pytest
from support.systems import residuals

import psm_ros
from psm_ros.core.episode import Episode
from psm_ros.data.frames import episodes_of
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import score
from psm_ros.training.splits import split
from psm_ros.workflows.survey import survey


def test_the_measure_equals_a_plain_computation(rover_bag, rover_model):
    model, found = psm_ros.load(rover_model), survey([rover_bag])
    [episode] = episodes_of(found.recordings[0], found.spec)
    o, spread = episode.observations, model.baseline.spread
    held = np.array([o[t : t + 10] - o[t - 1] for t in range(20, len(o) - 9)])
    error = score(model, run(model, [episode])).error
    assert error["hold"] == pytest.approx(np.mean((held / spread) ** 2))
    assert error["model"] == pytest.approx(
        np.mean((residuals(model, *episode[:2])[0] / spread) ** 2)
    )
    assert error["model"] < error["linear"] < error["hold"]


@pytest.mark.parametrize("lengths", [[240], [5000], [300, 45, 900], [60] * 5, [100] * 30])
def test_no_scored_step_is_trained_on(lengths):
    parts = np.split(np.arange(sum(lengths), dtype=float)[:, None], np.cumsum(lengths)[:-1])
    training, held_out = split([Episode(part, part) for part in parts], 10, 0.1)
    trained = {step for episode in training for step in episode.observations[:, 0]}
    scored = {step for episode in held_out for step in episode.observations[20:, 0]}
    assert not trained & scored
    assert 0.05 < len(scored) / sum(lengths) < 0.2
    assert len(trained) > 0.8 * sum(lengths)
