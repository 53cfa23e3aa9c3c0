"""What the `psm` command prints."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TimeElapsedColumn
from rich.table import Table

if TYPE_CHECKING:
    from psm_ros.core.spec import Spec
    from psm_ros.evaluation.scores import Scores
    from psm_ros.models.model import Model
    from psm_ros.workflows.inspect import BagSummary


def console(stderr: bool = False) -> Console:
    """A console that reads no markup in names from bags, and cuts none short in a log file."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not made.is_terminal:
        made.width = 200
    return made


@contextmanager
def stage_bars() -> Iterator[Callable[[str, float], None]]:
    """A bar for each stage on a terminal, and a line for each elsewhere."""
    out = console(stderr=True)
    stages: dict[str, TaskID] = {}
    columns = "{task.description}", BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=out, disable=not out.is_terminal) as bars:

        def report(stage: str, done: float) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage, total=1.0)
                if bars.disable:
                    out.print(f"{stage} ...")
            bars.update(stages[stage], completed=done)

        yield report


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """One bar with a remark on a terminal, and a line for each tenth elsewhere."""
    out = console(stderr=True)
    tenths = set()
    columns = title, BarColumn(), TimeElapsedColumn(), "{task.description}"
    with Progress(*columns, console=out, disable=not out.is_terminal) as bars:
        bar = bars.add_task("starting", total=1.0)

        def report(done: float, remark: str) -> None:
            bars.update(bar, completed=done, description=remark)
            if bars.disable and int(10 * done) not in tenths:
                tenths.add(int(10 * done))
                out.print(f"{title}, {done:.0%}: {remark}")

        yield report


def show_bag(out: Console, bag: BagSummary) -> None:
    out.print(f"{bag.path}: {bag.duration_s:.1f} s")
    table = _table(["Topic", "Type"], ["Count", "Rate (Hz)", "Gaps", "Clock offset (s)"])
    for name, kind, messages, timing in bag.topics:
        table.add_row(
            name,
            kind.rpartition("/")[2],
            str(messages),
            f"{timing.rate_hz:.1f}" if timing.rate_hz else "-",
            f"{timing.gaps}, to {timing.longest_gap_s:.2f} s" if timing.gaps else "0",
            "-" if timing.offset_s is None else f"{timing.offset_s:+.3f}",
        )
    out.print(table)
    out.print("The clock offset is the header stamp minus the receive time.\n")


def show_spec(out: Console, spec: Spec | None, notes: list[str]) -> None:
    if spec:
        table = _table(["Role", "Topic", "Fields"], [])
        for sensor in spec.observations:
            relative = {*sensor.unbounded, *sensor.wrapped}
            fields = (f"{x} (changes only)" if x in relative else x for x in sensor.fields)
            camera = f"frames, as {sensor.components} components" if sensor.components else ""
            table.add_row("observation", sensor.topic, camera or ", ".join(fields))
        for role, sources in (("action", spec.actions), ("target", spec.targets)):
            for source in sources:
                table.add_row(role, source.topic, ", ".join(source.fields))
        out.print(table)
        out.print(f"Period: {spec.period_s:g} s, timed by {spec.lead.topic}.")
        if not spec.actions:
            out.print("There are no commands, so the model predicts from readings alone.")
    show_notes(out, notes)


def show_notes(out: Console, notes: list[str]) -> None:
    for note in notes:
        out.print(f"Note: {note}")


def show_scores(out: Console, title: str, model: Model, scores: Scores, as_json: bool) -> None:
    """With `as_json`, the same figures also go to standard output as one object."""
    from psm_ros.evaluation.summary import summary
    from psm_ros.evaluation.verdict import verdict

    spec = model.require_spec()
    figures = summary(scores, spec)
    findings = verdict(model, scores)
    out.print(
        f"\n{title} over {model.horizon} steps ({model.horizon * spec.period_s:.3g} s) from "
        f"{scores.origins} starting points; mean square, in units of each channel's variance:"
    )
    table = _table(["Channel"], ["Model", "Hold last value", "Linear"])
    for name, errors in figures["channels"].items():
        table.add_row(name, *(f"{error:.3g}" for error in errors.values()))
    totals = (f"{error:.4g}" for error in scores.error.values())
    table.add_row(figures["total_of"], *totals, style="bold")
    out.print(table, "")
    if figures["targets"]:
        table = _table(["Target"], ["RMS error", "Inside the 90% interval"])
        for name, found in figures["targets"].items():
            error = f"{found['rms_error']:.3g} {found['unit']}"
            table.add_row(name, error, f"{found['coverage']:.0%}")
        out.print(table, "")
    for good, text in findings:
        out.print(text if good else f"Take care: {text}", style=None if good else "yellow")
    if as_json:
        print(json.dumps(figures | {"cautions": [text for good, text in findings if not good]}))


def _table(text: list[str], numbers: list[str]) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in text:
        table.add_column(title, overflow="fold")
    for title in numbers:
        table.add_column(title, justify="right")
    return table
