"""The `psm` command. Each subcommand imports its own work, so that `--help` is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from typer import Argument, Option

from psm_ros.cli import display
from psm_ros.cli.scores import show_info, show_scores
from psm_ros.core.errors import InputError
from psm_ros.core.files.outputs import check_replaceable, choose_output
from psm_ros.core.processes.signals import unwind_on_signals
from psm_ros.models.job import Job
from psm_ros.models.registry import KINDS, kind_named
from psm_ros.training.settings import Settings

Bags = Annotated[
    list[Path], Argument(metavar="BAG...", help="Bags, .csv or .ulg logs, or LeRobot data sets.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file from 'psm fit'.")]
Device = Annotated[str, Option(help="cpu, cuda, cuda:N or auto.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
SpecPath = Annotated[Path | None, Option(help="Topics and fields; by default they are chosen.")]
Seed = Annotated[int, Option(help="The same seed and input give the same result.")]
PolicyPath = Annotated[
    Path | None, Option("--output", "-o", help="The policy file.", show_default="a new policy.psm")
]

app = typer.Typer(
    help="Learn a filter, a predictor or a policy for a robot.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def inspect(
    bags: Bags,
    write_spec: Annotated[
        Path | None, Option(help="Write an editable spec to this new file.")
    ] = None,
    spec: SpecPath = None,
) -> None:
    """Show each topic's rate, gaps and clock offset, and what a fit would choose."""
    from psm_ros.core import spec_file
    from psm_ros.workflows.inspect import inspect_bags

    if write_spec and write_spec.exists(follow_symlinks=False):
        raise InputError(f"{write_spec} already exists and may hold your edits; remove it first")
    summaries, whole, choices = inspect_bags(bags, spec)
    console = display.console()
    for summary in summaries:
        display.show_bag(console, summary)
    display.show_spec(console, whole, choices, in_full=True)
    if write_spec:
        if whole is None:
            raise InputError("no spec was written, as there is nothing to fit")
        spec_file.write_spec(whole, write_spec)
        console.print(f"Wrote {write_spec}")


@app.command()
def fit(
    bags: Bags,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The model file.", show_default="a new robot.psm"),
    ] = None,
    spec: SpecPath = None,
    kind: Annotated[str, Option(help=f"One of {', '.join(KINDS)}.")] = "rff-psr",
    quick: Annotated[bool, Option("--quick", help="Stop at the closed form.")] = False,
    horizon: Annotated[int, Option(help="The steps ahead to train for.")] = 10,
    seed: Seed = 0,
    device: Device = "cpu",
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting, for research.")
    ] = None,
    workers: Annotated[int, Option(help="Local processes that share a large fit.")] = 0,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask cluster that shares a large fit.")
    ] = None,
    cache: Annotated[
        Path | None, Option(help="For a large fit's scratch files.", show_default="by the output")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model, and show its error on held-out data."""
    from psm_ros.core.files.model_file import MODEL_FILE
    from psm_ros.workflows.survey import MOST_MESSAGES, survey

    job = Job(kind, horizon, seed, quick, device, Settings.typed(changes or []), workers, scheduler)
    target = choose_output(output, "robot.psm", MODEL_FILE, [*bags, spec])
    most = 2 * job.settings.held_steps if job.settings.held_steps else MOST_MESSAGES
    found = survey(bags, spec, kind_named(kind).discrete == "always", most)
    console = display.console(as_json)
    display.show_spec(console, found.spec, found.choices)

    from psm_ros.workflows.fit import fit_bags

    with display.stage_bars() as progress:
        model, _, frames, notes, path = fit_bags(found, target, job, progress, cache)
    display.show_notes(console, [note for note in notes if note not in found.choices.notes])
    console.print(f"Wrote {path}, fitted on {frames} frames.")
    _show_scores(console, "Held-out RMS error", model.scores or {}, as_json)


@app.command("eval")
def evaluate(
    model: ModelPath,
    bags: Bags,
    report: Annotated[
        Path | None, Option(help="Write a self-contained HTML page to this file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on bags, beside hold-last-value and a linear model."""
    from psm_ros.evaluation.summary import summary
    from psm_ros.models.model import load
    from psm_ros.workflows.evaluate import REPORT_FILE, evaluate

    if report:
        check_replaceable(report, REPORT_FILE, [model, *bags])
    loaded = load(model)
    console = display.console(as_json)
    title = f"{model.name} on {bags[0].name}" + (f" and {len(bags) - 1} more" if bags[1:] else "")
    scores, notes = evaluate(loaded, bags, report, title)
    display.show_notes(console, notes)
    _show_scores(console, "RMS error", summary(loaded, scores), as_json)
    if report:
        console.print(f"Wrote {report}")


def _show_scores(console: Console, title: str, figures: dict[str, Any], as_json: bool) -> None:
    show_scores(console, title, figures)
    if as_json:
        print(json.dumps(figures))


@app.command()
def info(
    path: Annotated[Path, Argument(metavar="FILE", help="A model or a policy file.")],
    as_json: AsJson = False,
) -> None:
    """Show what a model or a policy holds: its topics, ranges, scores and cautions."""
    from psm_ros.workflows.info import describe

    found = describe(path)
    show_info(display.console(as_json), path, found)
    if as_json:
        print(json.dumps(found))


@app.command()
def replay(
    model: ModelPath,
    bag: Annotated[Path, Argument(metavar="BAG", help="The bag or CSV log to filter.")],
    output: Annotated[Path, Option("--output", "-o", help="The new bag folder.")],
    prediction_steps: Annotated[
        int, Option(help="In each prediction and path.", show_default="the model's horizon")
    ] = 0,
    device: Device = "cpu",
) -> None:
    """Write a bag of the beliefs, predictions and odometry that the filter node would publish."""
    from psm_ros.models.model import load
    from psm_ros.workflows.replay import replay

    steps, notes = replay(load(model), bag, output, device, prediction_steps)
    display.show_notes(display.console(), notes)
    display.console().print(f"Wrote {steps} beliefs and predictions to {output}")


@app.command()
def record_demo(
    output: Annotated[Path, Argument(metavar="BAG", help="The new bag folder.")],
    seconds: Annotated[float, Option(min=1, max=3600, help="The length of the recording.")] = 120,
    seed: Annotated[int, Option(min=0, help="Seed of the motion and the noise.")] = 0,
) -> None:
    """Record a bag of a simulated two-joint arm, to try the other commands on."""
    from psm_ros.demos.record_demo import record_demo

    record_demo(output, seconds, seed)
    display.console().print(f"Wrote {seconds:g} s of the demo arm to {output}")


@app.command()
def camera_demo(
    folder: Annotated[Path, Argument(help="A new folder for all that it makes.")] = Path(
        "camera-demo"
    ),
    quick: Annotated[bool, Option("--quick", help="Train briefly.")] = False,
) -> None:
    """Track a simulated arm by its camera alone, through other light and a covered lens."""
    from psm_ros.demos.camera_demo import camera_demo
    from psm_ros.evaluation.summary import summary

    with display.stage_bars() as progress:
        model, scores = camera_demo(folder, Job(quick=quick), progress)
    console = display.console()
    show_scores(console, "RMS error", summary(model, scores))
    console.print(f"Look at {folder / 'tracking.gif'} and {folder / 'report.html'}")


@app.command()
def train_policy(
    task: Annotated[
        str,
        Argument(
            metavar="TASK", help="cartpole, pendulum, swimmer, hopper, walker, or a Gymnasium id."
        ),
    ],
    output: PolicyPath = None,
    steps: Annotated[
        int | None, Option(help="Of the task, in all.", show_default="by task")
    ] = None,
    seed: Seed = 0,
    optimiser: Annotated[
        str, Option(help="ppo, alternating, vrpg, or model for few steps.")
    ] = "ppo",
    spec: Annotated[
        Path | None, Option(help="The policy's topics.", show_default="the MuJoCo bridge's")
    ] = None,
    recent: Annotated[int, Option(help="Observations that it reads beside the belief.")] = 3,
    prediction_weight: Annotated[float, Option(help="Of the prediction loss; 0 for none.")] = 1.0,
    fixed_filter: Annotated[bool, Option("--fixed-filter", help="Never train the filter.")] = False,
    random_start: Annotated[
        bool, Option("--random-start", help="Start the filter at random.")
    ] = False,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Train a policy on a simulated task. Run it again to go on after an interruption."""
    from psm_ros.control.rpsp.training.settings import PolicySettings
    from psm_ros.core.files.model_file import POLICY_FILE

    settings = PolicySettings(optimiser, recent, prediction_weight, fixed_filter, random_start)
    target = choose_output(output, "policy.psm", POLICY_FILE, [spec])

    from psm_ros.control.rpsp.training.loop import mean_over_training
    from psm_ros.workflows.train_policy import FRESH_EPISODES, train_on_task

    with display.progress_bar("Training") as progress:
        outcome = train_on_task(task, target, steps, seed, settings, progress, device, spec)
    taken = int(outcome.curve[-1, 0])
    average = mean_over_training(outcome.curve)
    display.console(as_json).print(
        f"Wrote {outcome.path} and {outcome.plot}, after {taken} steps.\nThe mean return is "
        f"{outcome.mean_return:.4g} over {FRESH_EPISODES} fresh episodes, and was {average:.4g} "
        "over training."
    )
    if as_json:
        figures = {"return": outcome.mean_return, "steps": taken, "training_return": average}
        print(json.dumps(figures))


@app.command()
def clone_policy(
    bags: Bags,
    output: PolicyPath = None,
    spec: SpecPath = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Make a policy that imitates the commands in bags."""
    from psm_ros.core.files.model_file import POLICY_FILE
    from psm_ros.workflows.survey import survey

    target = choose_output(output, "policy.psm", POLICY_FILE, [*bags, spec])
    found = survey(bags, spec)
    console = display.console(as_json)
    display.show_spec(console, found.spec, found.choices)

    from psm_ros.workflows.clone_policy import clone_policy

    with display.stage_bars() as progress:
        path, score, is_telling, errors = clone_policy(found, target, seed, progress)
    console.print(
        f"Wrote {path}. Run inside a model of the robot, it strays from the held-out readings by "
        f"{score:.3g} of their variance."
    )
    if not is_telling:
        console.print("Other policies score alike there, so try it with care.")
    console.print("Its error on each held-out command, which a smooth one makes look good:")
    for name, error in errors.items():
        doubt = "; the readings do not tell what was commanded" if error > 0.5 else ""
        console.print(f"  {name}: {error:.3g}{doubt}")
    if as_json:
        print(json.dumps({"error": errors, "closed_loop_error": score}))


@app.command()
def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model or a policy.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The ONNX file.", show_default="a new NAME.onnx")
    ] = None,
) -> None:
    """Write one step as an ONNX graph, to run without Python."""
    from psm_ros.workflows.export import ONNX_FILE, export

    target = choose_output(output, f"{model.stem}.onnx", ONNX_FILE, [model])
    path, shapes = export(model, target)
    inputs = ", ".join(f"{name} {list(shape)}" for name, shape in shapes.items())
    display.console().print(f"Wrote {path}. Its inputs are {inputs}.")


def main() -> None:
    unwind_on_signals()
    try:
        app(prog_name="psm")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
