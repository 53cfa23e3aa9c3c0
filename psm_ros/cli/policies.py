"""The `psm` commands that make policies."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from psm_ros.cli import display
from psm_ros.cli.options import AsJson, Bags, Device, Seed, SpecPath
from psm_ros.core.files.outputs import Output, choose_output

PolicyPath = Annotated[
    Path | None, Option("--output", "-o", help="The policy file.", show_default="a new policy.psm")
]


def _policy_output(given: Path | None, *inputs: Path | None) -> Output:
    from psm_ros.core.files.model_file import POLICY_FILE

    return choose_output(given, "policy.psm", POLICY_FILE, inputs)


def train_policy(
    task: Annotated[
        str, Argument(metavar="TASK", help="cartpole, swimmer, hopper, walker, or a Gymnasium id.")
    ],
    output: PolicyPath = None,
    steps: Annotated[
        int | None, Option(help="Of the task, in all.", show_default="by task")
    ] = None,
    seed: Seed = 0,
    optimiser: Annotated[str, Option(help="ppo, alternating or vrpg.")] = "ppo",
    recent: Annotated[int, Option(help="Observations that it reads beside the belief.")] = 3,
    prediction_weight: Annotated[float, Option(help="Of the prediction loss; 0 for none.")] = 1.0,
    fixed_filter: Annotated[bool, Option("--fixed-filter", help="Never train the filter.")] = False,
    random_start: Annotated[
        bool, Option("--random-start", help="Start the filter at random.")
    ] = False,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Train an RPSP policy on a simulated task. Run it again to go on after an interruption."""
    from psm_ros.control.rpsp.training.settings import PolicySettings

    settings = PolicySettings(optimiser, recent, prediction_weight, fixed_filter, random_start)
    target = _policy_output(output)

    from psm_ros.control.rpsp.training.loop import mean_over_training
    from psm_ros.workflows.train_policy import FRESH_EPISODES, train_on_task

    with display.meter("Training") as progress:
        outcome = train_on_task(task, target, steps, seed, settings, progress, device)
    taken, average = int(outcome.curve[-1, 0]), mean_over_training(outcome.curve)
    display.console(as_json).print(
        f"Wrote {outcome.path} and {outcome.plot}, after {taken} steps.\nThe mean return is "
        f"{outcome.mean_return:.4g} over {FRESH_EPISODES} fresh episodes, and was {average:.4g} "
        "over training."
    )
    if as_json:
        print(
            json.dumps({"return": outcome.mean_return, "steps": taken, "training_return": average})
        )


def clone_policy(
    bags: Bags,
    output: PolicyPath = None,
    spec: SpecPath = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Make a policy that imitates the commands in bags."""
    from psm_ros.workflows.survey import survey

    target = _policy_output(output, *bags, spec)
    found, console = survey(bags, spec), display.console(as_json)
    display.show_spec(console, found.spec, found.notes)

    from psm_ros.workflows.clone_policy import clone_policy

    with display.progress() as progress:
        path, errors = clone_policy(found, target, seed, progress)
    console.print(f"Wrote {path}. Held-out error, as a share of each command's variance:")
    for name, error in errors.items():
        doubt = "; the readings do not tell what was commanded" * (error > 0.5)
        console.print(f"  {name}: {error:.3g}{doubt}")
    if as_json:
        print(json.dumps({"error": errors}))
