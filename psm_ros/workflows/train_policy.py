"""`psm train-policy`: trains a policy on tasks, so that an interrupted run can go on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psm_ros.control.rpsp.policy import Policy
from psm_ros.control.rpsp.training.loop import ENVIRONMENTS, Training
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, check_whole
from psm_ros.core.files.atomic import staged
from psm_ros.core.files.model_file import CHECKPOINT, read_model_file, write_model_file
from psm_ros.core.files.outputs import Output, free_name
from psm_ros.core.spec import Spec
from psm_ros.evaluation.charts import plot_learning
from psm_ros.sim.task_robot import TaskRobot
from psm_ros.sim.tasks import PRESETS, make_task

CHECKPOINT_S = 5.0
FRESH_EPISODES = 10
DEFAULT_STEPS = 200_000


class TrainingRun(NamedTuple):
    task: str
    steps: int
    seed: int
    settings: PolicySettings
    spec: Spec | None = None
    start: Policy | None = None
    device: str = "cpu"


class Outcome(NamedTuple):
    policy: Policy
    mean_return: float  # over fresh episodes, without exploration noise
    curve: Floats  # for each batch: steps, seconds of CPU, and the mean return
    path: Path
    plot: Path


def train_on_task(
    name: str,
    output: Output,
    steps: int | None,
    seed: int,
    settings: PolicySettings,
    progress: Callable[[float, str], None],
    device: str = "cpu",
) -> Outcome:
    tasks, preset = [make_task(name) for _ in range(ENVIRONMENTS)], PRESETS.get(name)
    if steps is None:
        steps = preset.training_steps if preset else DEFAULT_STEPS
    plan = TrainingRun(name, steps, seed, settings, TaskRobot(name).spec if preset else None)
    return train_policy(tasks, plan._replace(device=device), output, progress)


def train_policy(
    tasks: Sequence[Any],
    plan: TrainingRun,
    output: Output,
    progress: Callable[[float, str], None],
) -> Outcome:
    check_whole("steps", plan.steps, 1, 10**10)
    check_whole("seed", plan.seed, 0, 2**31)
    training = Training(tasks, plan.settings, plan.seed, plan.device)
    checkpoint = output.path.with_name(f"{output.path.name}.checkpoint")
    identity = {"task": plan.task, "seed": plan.seed, **asdict(plan.settings)}
    if checkpoint.exists():
        arrays, description = read_model_file(checkpoint)
        if (found := description.get("course")) != identity:
            raise InputError(
                f"{checkpoint} is from another run ({found}); finish that, or remove it"
            )
        training.restore(arrays)
        progress(min(training.steps / plan.steps, 1), f"resuming at step {training.steps}")
    start, unbounded = (
        plan.start,
        plan.spec.unbounded_columns if plan.spec else (),
    )
    saved_s = time.monotonic()
    for _ in training.run(plan.steps, start.network if start else None, unbounded):
        progress(min(training.steps / plan.steps, 1), f"return {training.curve[-1][2]:.4g}")
        if time.monotonic() > saved_s + CHECKPOINT_S:
            write_model_file(
                checkpoint, training.arrays(), {"kind": CHECKPOINT, "course": identity}
            )
            saved_s = time.monotonic()
    policy = Policy(
        network=training.network, spec=plan.spec, cameras=start.cameras if start else {}
    )
    policy.save(path := output.destination())
    checkpoint.unlink(missing_ok=True)
    curve = np.array(training.curve)
    plot = free_name(path.with_name(f"{path.stem}.curve.png"))
    with staged(plot) as scratch:
        plot_learning(plan.task, curve).savefig(scratch, dpi=100)
    seeds = 2**31 + plan.seed * FRESH_EPISODES + np.arange(FRESH_EPISODES)  # above training's
    returns = [episode_return(policy, tasks[0], int(seed)) for seed in seeds]
    return Outcome(policy, float(np.mean(returns)), curve, path, plot)


def episode_return(policy: Policy, task: Any, seed: int) -> float:
    live, total, over = policy.filter(), 0.0, False
    live.update(None, task.reset(seed=seed)[0])
    while not over:
        action = live.act().astype(task.action_space.low.dtype)
        observation, reward, terminated, truncated, _ = task.step(action)
        live.update(action, observation)
        total, over = total + float(reward), terminated or truncated
    return total
