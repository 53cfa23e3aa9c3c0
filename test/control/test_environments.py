"""A model as a Gymnasium environment."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import psm_ros
from psm_ros import InputError


@pytest.fixture(scope="module")
def base(base_model):
    return psm_ros.load(base_model)


def speed(observation, action):
    return observation[..., 0]


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
def test_it_passes_the_checker_and_behaves_as_the_robot(base):
    env = psm_ros.make_env(base, speed, episode_steps=40)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    steps = [env.step([0.3, -0.5]) for _ in range(40)]
    assert steps[-1][0] == pytest.approx([0.3, -0.5], abs=0.02) and steps[-1][1] == steps[-1][0][0]
    assert [step[3] for step in steps] == [False] * 39 + [True]


def test_each_of_a_vector_ends_and_starts_by_itself(base):
    envs = psm_ros.make_env(base, speed, 3, terminated=lambda seen, _: seen[:, 0] > 0.45)
    envs = RecordEpisodeStatistics(envs)
    first, _ = envs.reset(seed=0)
    np.testing.assert_array_equal(first, envs.reset(seed=0)[0])
    steps = [envs.step(np.array([[0.5, 0], [0.2, 0], [0.2, 0.5]])) for _ in range(60)]
    observations, rewards, terminated = (np.array(x) for x in list(zip(*steps, strict=True))[:3])
    assert all(map(envs.observation_space.contains, observations))
    assert terminated[:, 0].sum() > 2 and not terminated[10:, 1:].any()
    assert not rewards[1:][terminated[:-1]].any()
    np.testing.assert_allclose(observations[-1, 1:], [[0.2, 0], [0.2, 0.5]], atol=0.02)


def test_episodes_can_start_from_recorded_states(base):
    steady = np.tile([0.1, 0.7], (30, 1))
    env = psm_ros.make_env(base, starts=(steady, steady), noise=0)
    assert env.reset(seed=1)[0] == pytest.approx([0.1, 0.7])
    with pytest.raises(InputError, match="NaN"):
        env.step([np.nan, 0])
