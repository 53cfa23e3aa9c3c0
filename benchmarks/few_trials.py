"""Return against real steps: learning through the model, beside SAC and our PPO.

Usage: few_trials.py FOLDER [model|sac|ppo ...]. Runs that the folder holds are not repeated, so
several of these can share the work. With no method it prints the table and draws the plot.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from harness import header, row
from matplotlib.figure import Figure

from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core.files.outputs import Output
from psm_ros.sim.tasks import make_task
from psm_ros.workflows.train_policy import train_on_task

# The steps that the model gets, and the return to reach.
TASKS = {
    "Pendulum-v1": (1000, -250),
    "pendulum": (1000, -250),
    "Reacher-v5": (3000, -7),
    "cartpole": (2000, 195),
}
SEEDS = {"model": 5, "sac": 1, "ppo": 1}
TIMES_AS_MANY = {"model": 1, "sac": 8, "ppo": 100}
EPISODES = {"Reacher-v5": 20}  # in a running mean of the return; others have five
STACK = 3  # observations that SAC gets where velocities are hidden


def ours(task: str, steps: int, seed: int, method: str, folder: Path) -> dict:
    output = Output(folder / f"{task}-{method}-{seed}.psm")
    outcome = train_on_task(task, output, steps, seed, PolicySettings(method), lambda *_: None)
    return {"curve": outcome.curve[:, ::2].tolist(), "return": outcome.mean_return}


def sac(task: str, steps: int, seed: int, *_: object) -> dict:
    """Stable-Baselines3's, with the rate of its zoo's pendulum and layers of 64, as our PPO has."""
    from gymnasium import wrappers
    from stable_baselines3 import SAC
    from stable_baselines3.common.monitor import Monitor

    plain = make_task(task)
    stacked = wrappers.FlattenObservation(wrappers.FrameStackObservation(plain, STACK))
    watched = Monitor(plain if "-v" in task else stacked)
    SAC("MlpPolicy", watched, 1e-3, policy_kwargs={"net_arch": [64, 64]}, seed=seed).learn(steps)
    ends = np.cumsum(watched.get_episode_lengths())
    return {"curve": np.c_[ends, watched.get_episode_rewards()].tolist()}


def run(method: str, folder: Path) -> None:
    for seed in range(SEEDS[method]):
        for task, (steps, _) in TASKS.items():
            if not (path := folder / f"{task}-{method}-{seed}.json").exists():
                path.touch()
                start_s = time.process_time()
                train = sac if method == "sac" else ours
                found = train(task, steps * TIMES_AS_MANY[method], seed, method, folder)
                path.write_text(json.dumps(found | {"seconds": time.process_time() - start_s}))


def smoothed(curve: list, count: int) -> np.ndarray:
    """The steps, and the mean of the returns up to each."""
    steps, returns = np.transpose([point for point in curve if np.isfinite(point[1])])
    means = [returns[max(k + 1 - count, 0) : k + 1].mean() for k in range(len(returns))]
    return np.array([steps, means])


def report(folder: Path) -> None:
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    results_of_ours = "Final return, by seed", "Mean", "Seconds"
    header("Task", "Steps", *results_of_ours, "Return to reach", "SAC's steps to it", "PPO's")
    for axes, (task, (steps, aim)) in zip(figure.subplots(1, 4), TASKS.items(), strict=True):
        needed = []
        runs = {
            method: [
                json.loads(path.read_text())
                for path in sorted(folder.glob(f"{task}-{method}-*.json"))
            ]
            for method in SEEDS
        }
        for colour, (method, results) in enumerate(runs.items()):
            count = EPISODES.get(task, 5)
            for index, result in enumerate(results):
                x, y = smoothed(result["curve"], count // 4 if method == "model" else count)
                axes.plot(x, y, f"C{colour}", linewidth=1, label=None if index else method)
            if method != "model":
                needed.append(
                    f"{x[y >= aim][0]:,.0f}" if (y >= aim).any() else f"over {x[-1]:,.0f}"
                )
        returns = [result["return"] for result in runs["model"]]
        seconds = max(result["seconds"] for result in runs["model"])
        row(task, steps, returns, np.mean(returns), round(seconds), aim, *needed)
        axes.axhline(aim, color="grey", linestyle=":")
        axes.set(title=task, xscale="log", xlabel="real steps", xlim=(100, None))
    figure.axes[0].set_ylabel("return while exploring")
    figure.axes[0].legend()
    figure.savefig(folder / "few_trials.png", dpi=90)


if __name__ == "__main__":
    where = Path(sys.argv[1])
    where.mkdir(exist_ok=True)
    for name in sys.argv[2:]:
        run(name, where)
    if not sys.argv[2:]:
        report(where)
