"""RPSP beside the thesis and two peers: `policies.py FOLDER [ours|peers|variants|report]...`.

Each run leaves a file in FOLDER and is not repeated. With no stage named, all are done in turn.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import header, row
from matplotlib.figure import Figure

from psm_ros.control.rpsp.training.loop import mean_over_training
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core.episode import Floats
from psm_ros.core.files.outputs import Output
from psm_ros.sim.tasks import PRESETS
from psm_ros.workflows.train_policy import train_on_task

SEEDS = range(3)
THESIS = {"cartpole": 146, "swimmer": 89, "hopper": 598, "walker": 676}
PEERS = {"stacked": "frame-stacked PPO", "recurrent": "RecurrentPPO"}
FINAL_S = 30  # a peer's final return is its mean over this last part of its five minutes
SMOOTHED = 20  # episodes' worth of steps, at their longest, over which our return must reach it
VARIANTS = {
    "ppo": {},
    "alternating": {"optimiser": "alternating"},
    "vrpg": {"optimiser": "vrpg"},
    "belief only": {"recent": 0},
    "fixed filter": {"fixed_filter": True},
    "random start": {"random_start": True},
    "no prediction loss": {"prediction_weight": 0},
}


def train(path: Path, task: str, seed: int, steps: int | None = None, **settings: object) -> None:
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            start_s = time.process_time()
            outcome = train_on_task(
                task,
                Output(Path(folder, "p.psm")),
                steps,
                seed,
                PolicySettings(**settings),
                lambda *_: None,
            )
        found = {"curve": outcome.curve.tolist(), "return": outcome.mean_return}
        path.write_text(json.dumps(found | {"seconds": time.process_time() - start_s}))


def ours(folder: Path) -> None:
    for seed in SEEDS:
        for task in PRESETS:
            train(folder / f"rpsp-{task}-{seed}.json", task, seed)


def variants(folder: Path) -> None:
    for seed in SEEDS:
        for name, settings in VARIANTS.items():
            train(folder / f"{name}-cartpole-{seed}.json", "cartpole", seed, **settings)
        for name in ("ppo", "alternating", "vrpg"):
            train(folder / f"{name}-hopper-{seed}.json", "hopper", seed, 100_000, optimiser=name)


def peers(folder: Path) -> None:
    for seed in SEEDS:
        for path in (folder / f"{peer}-{task}-{seed}.json" for peer in PEERS for task in PRESETS):
            if not path.exists():
                script = Path(__file__).with_name("policy_peers.py")
                subprocess.check_call([sys.executable, script, *path.stem.split("-"), path])


def runs(folder: Path, name: str, task: str) -> list:
    return [json.loads(path.read_text()) for path in sorted(folder.glob(f"{name}-{task}-*.json"))]


def smoothed(curve: Floats, window: float) -> Floats:
    """Rows of steps, seconds and return, with the return averaged over the last `window` steps."""
    starts = np.searchsorted(curve[:, 0], curve[:, 0] - window, "right")
    totals = np.append(0, np.cumsum(curve[:, 2]))
    return np.column_stack(
        [curve[:, :2], (totals[1:] - totals[starts]) / (np.arange(len(curve)) + 1 - starts)]
    )


def report(folder: Path) -> None:
    figure, races = Figure(figsize=(13, 6), layout="constrained"), []
    header("Task", "Steps", "Thesis", "Mean over training", "Final policy", "Seconds")
    for task, panels in zip(PRESETS, figure.subplots(2, 4).T, strict=True):
        own, window = runs(folder, "rpsp", task), SMOOTHED * PRESETS[task].episode_steps
        means = [round(mean_over_training(np.array(run["curve"]))) for run in own]
        cells = ([round(run[key]) for run in own] for key in ("return", "seconds"))
        row(task, PRESETS[task].training_steps, THESIS[task], means, *cells)
        curves = {"psm_ros": [smoothed(np.array(run["curve"]), window) for run in own]}
        finals = []
        for peer, title in PEERS.items():
            episodes = [np.array(run)[:, [1, 0, 2]] for run in runs(folder, peer, task)]
            curves[title] = [smoothed(table, window) for table in episodes]
            finals.append([t[t[:, 1] > t[-1, 1] - FINAL_S, 2].mean() for t in episodes])
        best = max(map(np.mean, finals))
        times = [next((round(s) for _, s, x in c if x >= best), "never") for c in curves["psm_ros"]]
        races.append((task, *([round(x) for x in seeds] for seeds in finals), times))
        for (title, found), colour in zip(
            curves.items(), ("tab:orange", "tab:blue", "tab:gray"), strict=True
        ):
            for index, curve in enumerate(found):
                for axis, panel in enumerate(panels):
                    panel.plot(
                        curve[:, axis], curve[:, 2], colour, lw=1, label=None if index else title
                    )
        panels[0].set(
            title=task, xlabel="steps", ylabel="return", xlim=(0, 2 * PRESETS[task].training_steps)
        )
        panels[0].ticklabel_format(axis="x", scilimits=(0, 0))
        panels[1].set(xlabel="seconds of one core", ylabel="return")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(folder / "policies.png", dpi=80)
    print()
    header("Task", *PEERS.values(), "Seconds for psm_ros to reach the better")
    for race in races:
        row(*race)
    print()
    header("Mean over training", "cartpole", "hopper, 100,000 steps")
    for name in VARIANTS:
        found = (runs(folder, name, task) for task in ("cartpole", "hopper"))
        row(
            name,
            *([round(mean_over_training(np.array(r["curve"]))) for r in part] for part in found),
        )


if __name__ == "__main__":
    (place := Path(sys.argv[1])).mkdir(exist_ok=True)
    stages = {stage.__name__: stage for stage in (ours, variants, peers, report)}
    for chosen in sys.argv[2:] or stages:
        stages[chosen](place)
