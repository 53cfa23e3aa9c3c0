"""What the `psm` command prints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TimeElapsedColumn
from rich.table import Table

if TYPE_CHECKING:
    from psm_ros.core.spec import Source, Spec
    from psm_ros.data.infer_spec.choices import Choices
    from psm_ros.workflows.inspect import BagSummary

MOST_NAMES = 24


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
    table = new_table(["Topic", "Type"], ["Count", "Rate (Hz)", "Gaps", "Clock offset (s)"])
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


def show_spec(out: Console, spec: Spec | None, choices: Choices, in_full: bool = False) -> None:
    """What each topic and field became, and why. Unless `in_full`, long lists are cut short."""
    table = new_table(["Role", "Topic", "Fields", "Why"], [])
    roles: dict[str, Sequence[Source]] = {}
    if spec:
        roles = {"observation": spec.observations, "action": spec.actions, "target": spec.targets}
    for role, sources in roles.items():
        for source in sources:
            usual = choices.reasons.get(source.topic, "in the spec")
            by_reason = defaultdict(list)
            for name in source.fields:
                by_reason[choices.reasons.get(f"{source.topic}/{name}", usual)].append(name)
            for reason, fields in by_reason.items():
                table.add_row(role, source.topic, describe_fields(source, fields), reason)
    if spec:
        out.print(table)
        out.print(f"Period: {spec.period_s:g} s, timed by {spec.lead.topic}.")
        if not spec.actions:
            out.print("There are no commands, so the model predicts from readings alone.")
    left_out = defaultdict(list)
    for name, reason in choices.left_out.items():
        left_out[reason].append(name)
    for reason, names in left_out.items():
        shown = names if in_full else names[:MOST_NAMES]
        more = f" and {len(names) - len(shown)} more, which 'psm inspect' lists" * (shown != names)
        out.print(f"Left out ({reason}): {_abridged(shown)}{more}")
    show_notes(out, choices.notes)


def _abridged(names: list[str]) -> str:
    """Neighbours with one topic, as `/odom/{linear.y, linear.z}`."""
    parts = []
    for topic, group in groupby(names, lambda name: name.rpartition("/")[0]):
        own = list(group)
        fields = ", ".join(name[len(topic) + 1 :] for name in own)
        parts += [f"{topic}/{{{fields}}}"] if topic and own[1:] else own
    return ", ".join(parts)


def describe_fields(source: Source, fields: list[str]) -> str:
    if components := getattr(source, "components", 0):
        return f"frames, as {components} readings"
    relative = {*getattr(source, "unbounded", ()), *getattr(source, "wrapped", ())}
    remarks = dict.fromkeys(relative, " (changes only)")
    remarks |= {
        name: f" (wraps at {turn:g})" for name, turn in getattr(source, "turns", {}).items()
    }
    return ", ".join(name + remarks.get(name, "") for name in fields)


def show_notes(out: Console, notes: list[str]) -> None:
    for note in notes:
        out.print(f"Note: {note}")


def new_table(text: list[str], numbers: list[str]) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in text:
        table.add_column(title, overflow="fold")
    for title in numbers:
        table.add_column(title, justify="right")
    return table
