"""`psm train-policy`: trains a policy on a task, with checkpoints to resume from."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psm_ros.control.model_based.loop import ModelTraining
from psm_ros.control.policy import Policy, spec_for
from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.control.rpsp.training.loop import ENVIRONMENTS, Training
from psm_ros.control.rpsp.training.rollouts import Task, run_episode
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
MODEL_STEPS = 3000


class TrainingRun(NamedTuple):
    task: str
    steps: int
    seed: int
    settings: PolicySettings
    spec: Spec | None = None
    start: RpspPolicy | None = None
    device: str = "cpu"


class Outcome(NamedTuple):
    policy: Policy
    mean_return: float  # over fresh episodes, without exploration noise
    curve: Floats  # for each rollout: steps, seconds of CPU, and the mean return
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
    spec_path: Path | None = None,
) -> Outcome:
    """The policy names the topics in `spec_path`, or else those of the MuJoCo bridge."""
    is_model_based = settings.optimiser == "model"
    tasks = [make_task(name) for _ in range(1 if is_model_based else ENVIRONMENTS)]
    if steps is None:
        usual = PRESETS[name].training_steps if name in PRESETS else DEFAULT_STEPS
        steps = MODEL_STEPS if is_model_based else usual
    spec = TaskRobot(name).spec
    if spec_path:
        spec = spec_for(
            spec_path, (len(spec.observation_names), len(spec.action_names)), spec.period_s
        )
    run = TrainingRun(name, steps, seed, settings, spec, device=device)
    return train_policy(tasks, run, output, progress)


def train_policy(
    tasks: Sequence[Task], run: TrainingRun, output: Output, progress: Callable[[float, str], None]
) -> Outcome:
    check_whole("steps", run.steps, 1, 10**10)
    check_whole("seed", run.seed, 0, 2**31)
    unbounded = run.spec.unbounded_columns if run.spec else ()
    training: Training | ModelTraining
    if run.settings.optimiser == "model":
        training = ModelTraining(tasks[0], run.seed, run.device)
        rounds = training.run(run.steps, unbounded)
    else:
        training = Training(tasks, run.settings, run.seed, run.device)
        rounds = training.run(run.steps, run.start.network if run.start else None, unbounded)
    checkpoint = output.path.with_name(f"{output.path.name}.checkpoint")
    identity = {"task": run.task, "seed": run.seed, **asdict(run.settings)}
    if checkpoint.exists():
        arrays, description = read_model_file(checkpoint)
        if (other := description.get("course")) != identity:
            raise InputError(
                f"{checkpoint} is from another run ({other}); finish that, or remove it"
            )
        training.restore(arrays)
        progress(min(training.steps / run.steps, 1), f"resuming at step {training.steps}")
    saved_s = time.monotonic()
    for _ in rounds:
        progress(min(training.steps / run.steps, 1), f"return {training.curve[-1][2]:.4g}")
        if time.monotonic() > saved_s + CHECKPOINT_S:
            description = {"kind": CHECKPOINT, "course": identity}
            write_model_file(checkpoint, training.arrays(), description)
            saved_s = time.monotonic()
    policy = replace(training.policy, spec=run.spec, cameras=run.start.cameras if run.start else {})
    path = output.destination()
    policy.save(path)
    checkpoint.unlink(missing_ok=True)
    curve = np.array(training.curve)
    plot = free_name(path.with_name(f"{path.stem}.curve.png"))
    with staged(plot) as scratch:
        plot_learning(run.task, curve).savefig(scratch, dpi=100)
    seeds = 2**31 + run.seed * FRESH_EPISODES + np.arange(FRESH_EPISODES)  # above training's
    returns = [episode_return(policy, tasks[0], int(seed)) for seed in seeds]
    return Outcome(policy, float(np.mean(returns)), curve, path, plot)


def episode_return(policy: Policy, task: Task, seed: int) -> float:
    live = policy.filter()

    def act(last_action: Floats | None, observation: Floats) -> Floats:
        live.update(last_action, observation)
        return live.act()

    return run_episode(task, seed, act)[1]
