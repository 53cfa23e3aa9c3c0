import numpy as np
import pytest
from support.systems import residuals

import psm_ros
from psm_ros.data.frames import episodes_of
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import score
from psm_ros.workflows.survey import survey


def test_the_measure_equals_a_plain_computation(rover_bag, rover_model):
    model = psm_ros.load(rover_model)
    found = survey([rover_bag])
    [episode] = episodes_of(found.recordings[0], found.spec)
    o = episode.observations
    spread = model.baseline.spread
    held = np.array([o[t : t + 10] - o[t - 1] for t in range(20, len(o) - 9)])
    error = score(model, run(model, [episode])).error
    assert error["hold"] == pytest.approx(np.mean((held / spread) ** 2))
    assert error["model"] == pytest.approx(
        np.mean((residuals(model, *episode[:2])[0] / spread) ** 2)
    )
    assert error["model"] < error["linear"] < error["hold"]
