"""Training, resuming and cloning policies."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import bags
from support.cli import psm

import psm_ros
from psm_ros import InputError
from psm_ros.control.rpsp.network import standardised
from psm_ros.control.rpsp.training import objective
from psm_ros.control.rpsp.training.loop import Training
from psm_ros.control.rpsp.training.rollouts import Environment, Rollout, collect
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core import tree
from psm_ros.core.files.outputs import Output
from psm_ros.sim.tasks import make_task
from psm_ros.workflows import train_policy

pytestmark = pytest.mark.slow


def trained(steps, **settings):
    training = Training([make_task("cartpole") for _ in range(8)], PolicySettings(**settings), 0)
    networks = [training.network for _ in training.run(steps)]
    return np.array(training.curve), networks


def test_the_command_learns_to_balance_and_the_policy_runs_without_torch(tmp_path):
    done = psm("train-policy", "cartpole", "--steps", 40_000, "-o", tmp_path / "p.psm", "--json")
    found = json.loads(done.stdout)
    assert found["return"] > 150
    assert 40_000 <= found["steps"] < 40_064
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.curve.png", "p.psm"]
    code = f"p = psm_ros.load_policy('{tmp_path}/p.psm').filter(); p.update(None, [0, 0.1])"
    check = "assert p.act()[0] > 0 and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"import sys, psm_ros; {code}; {check}"], check=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"optimiser": "vrpg"},
        {"optimiser": "alternating"},
        {"recent": 0},
        {"random_start": True},
        {"prediction_weight": 0},
        {"fixed_filter": True},
    ],
    ids=str,
)
def test_each_optimiser_and_ablation_learns(settings):
    curve, (first, *_, last) = trained(20_000, **settings)
    assert curve[-3:, 2].mean() > 3 * curve[0, 2]
    system = "transition" if settings == {"recent": 0} else "to_extended"
    same = [
        np.array_equal(a, b)
        for a, b in (
            (getattr(first.filter, system), getattr(last.filter, system)),
            (first.predictor, last.predictor),
        )
    ]
    fixed = "fixed_filter" in settings
    assert same == [fixed, fixed or "prediction_weight" in settings]


def test_the_differentiated_filter_is_the_one_that_acted():
    network = trained(2000)[1][-1]
    random = np.random.default_rng(0)
    environments = [Environment(make_task("cartpole"), network, random) for _ in range(3)]
    rollout, _ = collect(environments, network, 24, random)
    assert rollout.episode_start[1:].any()
    tensors = tree.apply(torch.from_numpy, network)
    inputs = standardised(tensors, rollout.features.flatten(0, 1))
    action = rollout.action.flatten(0, 1)
    minibatch = objective.Minibatch(
        inputs, action, objective.log_prob(tensors, inputs, action), torch.ones(72)
    )
    loss, _ = objective.joint_losses(tensors, rollout, minibatch, torch.arange(72).view(24, 3))
    assert float(loss) == pytest.approx(-1, abs=1e-3)


def test_a_truncated_episode_keeps_its_value_and_a_terminated_one_does_not():
    done = torch.tensor([[True, True, False], [False] * 3])
    fields = dict.fromkeys(Rollout._fields) | {"reward": torch.ones(2, 3), "done": done}
    rollout = Rollout(**fields | {"terminated": done & torch.tensor([True, False, False])})
    found = objective.advantages(rollout, torch.zeros(2, 3), torch.full((2, 3), 10.0), 0.5, 1.0)
    assert found[0].tolist() == [1, 6, 9]


def test_an_interrupted_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(train_policy, "CHECKPOINT_S", 0)
    output, seen = tmp_path / "p.psm", []

    def interrupt(done, _):
        if done > 0.7:
            raise KeyboardInterrupt

    def train(progress, seed=0):
        return train_policy.train_on_task(
            "cartpole", Output(output), 24_000, seed, PolicySettings(), progress
        )

    with pytest.raises(KeyboardInterrupt):
        train(interrupt)
    assert not output.exists()
    with pytest.raises(InputError, match="from another run"):
        train(print, seed=1)
    curve = train(lambda done, _: seen.append(done)).curve
    assert 0.5 < seen[0] <= 0.7
    resumed = np.searchsorted(curve[:, 0], 24_000 * seen[0])
    assert curve[resumed + 1, 2] > 0.5 * curve[resumed, 2] > 3 * curve[0, 2]
    assert not list(tmp_path.glob("*.checkpoint"))


def test_any_gymnasium_task_with_continuous_actions(tmp_path):
    psm("train-policy", "Pendulum-v1", "--steps", 3000, "-o", path := tmp_path / "p.psm")
    live = psm_ros.load_policy(path).filter()
    live.update(None, [1, 0, np.nan])
    assert abs(live.act()[0]) <= 2
    for words, cause in (
        (("train-policy", "CartPole-v1"), "needs a bounded vector"),
        (("train-policy", "hoper"), "Did you mean 'hopper'"),
        (("train-policy", "hopper", "--optimiser", "sgd"), "unknown optimiser"),
        (("eval", path, "bag"), "is a policy"),
    ):
        assert cause in psm(*words, status=2).stderr


def test_a_cloned_policy_balances_as_the_recorded_controller_did(tmp_path):
    """The recorded one used velocities that the bag lacks, and had some noise on its commands."""
    task, make, random, rows = make_task("cartpole"), bags.Messages(), np.random.default_rng(0), []
    for episode in range(12):
        seen, over, now = task.reset(seed=episode)[0], False, bags.START_NS + episode * 10**11
        while not over:
            velocity = task.unwrapped.data.qvel
            push = np.clip(
                np.dot([0.5, 6, 0.7, 1], [*seen, *velocity]) + random.normal(0, 0.1), -3, 3
            )
            rows += [
                ("/joint_states", now, make.joints(now, ["slider", "hinge"], seen)),
                (
                    "/joint_commands",
                    now + 10**6,
                    make.joints(now + 10**6, ["slider"], effort=[push]),
                ),
            ]
            seen, _, fallen, timed_out, _ = task.step([push])
            over, now = fallen or timed_out, now + 40_000_000
    done = psm(
        "clone-policy", bags.write(tmp_path / "bag", rows), "-o", tmp_path / "p.psm", "--json"
    )
    assert len(rows) == 2 * 12 * 200
    scores = json.loads(done.stdout)
    # The noise alone is about 0.6 of the commands' variance.
    assert (
        scores["closed_loop_error"] < 1
        and 0.5 < scores["error"]["/joint_commands/effort.slider"] < 1
    )
    policy = psm_ros.load_policy(tmp_path / "p.psm")
    assert [train_policy.episode_return(policy, task, seed) for seed in (50, 51)] == [200, 200]


def test_a_stored_policy_of_format_2_still_balances():
    """Never write this file anew."""
    policy = psm_ros.load_policy(Path(__file__).with_name("stored") / "format-2.psm")
    assert train_policy.episode_return(policy, make_task("cartpole"), 3) == 200
    assert policy.spec.action_names == ["/joint_commands/effort.slider"]


def test_smooth_demonstrations_give_a_policy_that_reaches_its_goal(tmp_path):
    """The demonstrator is slow to start, and then steers a lagging point smoothly to zero."""
    make, random, rows, axes = bags.Messages(), np.random.default_rng(1), [], ["x", "y"]

    def episode(steer):
        place = random.uniform(0.5, 1) * np.exp(1j * random.uniform(0, 7))
        speed = command = 0j
        for step in range(130):
            seen = np.array([place.real, place.imag]) + random.normal(0, 0.001, 2)
            command = steer(step, seen, speed, command)
            yield seen, [command.real, command.imag]
            speed += 0.25 * (command - speed)
            place += 0.05 * speed

    for number in range(30):
        delay = random.integers(5, 30)

        def smoothly(step, seen, speed, last, delay=delay):
            return last + 0.1 * ((-1.2 * complex(*seen) - 0.3 * speed) * (step > delay) - last)

        for step, (seen, command) in enumerate(episode(smoothly)):
            now = bags.START_NS + number * 10**11 + step * bags.PERIOD_NS
            sent = make.joints(now + 10**6, axes, effort=command)
            rows += [("/joint_states", now, make.joints(now, axes, seen))]
            rows += [("/joint_commands", now + 10**6, sent)]
    bag = bags.write(tmp_path / "bag", rows)
    done = psm("clone-policy", bag, "-o", tmp_path / "p.psm", "--json")
    assert json.loads(done.stdout)["closed_loop_error"] < 0.02
    live = psm_ros.load_policy(tmp_path / "p.psm").filter()

    def cloned(step, seen, speed, last):
        live.update([last.real, last.imag], seen)
        return complex(*live.act())

    for _ in range(10):
        live.reset()
        *_, (end, _) = episode(cloned)
        assert np.hypot(*end) < 0.05
