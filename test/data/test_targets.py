import numpy as np
import pytest
from support import bags

from psm_ros.data.frames import episodes_of
from psm_ros.workflows.survey import survey


def frames(folder, rows, targets="/truth"):
    spec = folder / "spec.yaml"
    spec.write_text(f"observations: /odom\nactions: /cmd_vel\ntargets: {targets}\n")
    found = survey([bags.write(folder / "bag", sorted(rows, key=lambda row: row[1]))], spec)
    return found.spec, episodes_of(found.recordings[0], found.spec)


def ramp(kind, clock_s=0.0, late_s=0.0, skip=range(0)):
    """Seconds since the start, at 125 Hz."""
    make, rows = bags.Messages(), []
    for k in range(700):
        now = bags.START_NS + k * 8_000_000
        if k not in skip:
            message = make.command(kind, now + round(clock_s * 1e9), k * 0.008, 0.0)
            rows.append(("/truth", now + round(late_s * 1e9), message))
    return rows


@pytest.mark.parametrize(
    "truth",
    [
        ramp(bags.TWIST_STAMPED),
        ramp(bags.TWIST_STAMPED, late_s=0.07),
        ramp(bags.TWIST_STAMPED, clock_s=-1e6),
        ramp(bags.TWIST),
    ],
    ids=["stamped", "late", "own clock", "no stamps"],
)
def test_targets_are_read_at_the_end_of_each_step(tmp_path, truth):
    spec, [episode] = frames(tmp_path, bags.rover(100) + truth)
    assert spec.target_names == ["/truth/linear.x"]
    np.testing.assert_allclose(episode.targets[:, 0], 0.05 * np.arange(1, 101), atol=2e-3)


def test_a_gap_in_a_target_is_missing_and_does_not_touch_the_frames(tmp_path):
    _, [episode] = frames(tmp_path, bags.rover(100) + ramp(bags.TWIST, skip=range(130, 245)))
    assert np.flatnonzero(np.isnan(episode.targets)).tolist() == list(range(20, 39))
    assert episode.steps == 100


def test_a_reading_can_be_a_target_too(tmp_path):
    spec, [episode] = frames(tmp_path, bags.rover(100), "/odom")
    assert spec.target_names == spec.observation_names
    np.testing.assert_allclose(episode.targets, episode.observations, atol=1e-6)
