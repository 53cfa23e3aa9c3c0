"""How the `psm` command prints scores, and what a model file holds."""

from pathlib import Path
from typing import Any

from rich.console import Console

from psm_ros.cli.display import new_table


def show_scores(out: Console, title: str, figures: dict[str, Any]) -> None:
    """`figures` are as `evaluation.summary` gives them."""
    horizon = figures["horizon"]
    seconds = f" ({horizon * figures['period_s']:.3g} s)" if figures["period_s"] else ""
    out.print(
        f"\n{title} over {horizon} steps{seconds}, from {figures['origins']} starting points:"
    )
    table = new_table(["Channel", "Unit"], ["Model", "Hold last value", "Linear", ""])
    for name, found in figures["readings"].items():
        errors = (f"{error:.3g}" for error in found["rms_error"].values())
        table.add_row(name, found["unit"], *errors, "" if found["predictable"] else "unpredictable")
    for name, shares in figures["channels"].items():
        if name not in figures["readings"]:  # a camera
            table.add_row(name, "of its spread", *(f"{x**0.5:.3g}" for x in shares.values()))
    out.print(table)
    if figures["wild_values"]:
        out.print(
            f"Wild readings left out of this table and the verdict: {figures['wild_values']}."
        )
    totals = "model {model:.4g}, hold last value {hold:.4g}, linear {linear:.4g}"
    out.print(
        f"Mean square of {figures['total_of']}, in units of each channel's variance: "
        f"{totals.format(**figures['error'])}.\n"
    )
    if figures["targets"]:
        _show_targets(out, figures["targets"])
    if drift := figures.get("drift"):
        plain = (
            f", and {100 * drift['readings']:.2g} from the twist as read"
            if "readings" in drift
            else ""
        )
        out.print(
            f"Odometry drifts {100 * drift['model']:.2g} cm for each metre{plain}, over stretches "
            f"of {drift['stretch_m']:g} m.\n"
        )
    for finding in figures["verdict"]:
        good = finding["good"]
        out.print(
            ("" if good else "Take care: ") + finding["text"], style=None if good else "yellow"
        )
    for sentence in figures["advice"]:
        out.print(f"Next: {sentence}")


def _show_targets(out: Console, targets: dict[str, Any]) -> None:
    table = new_table(["Target", "Unit"], ["Model", "Linear", "Sensor", "Inside the 90% interval"])
    for name, found in targets.items():
        errors = (found[f"{key}rms_error"] for key in ("", "linear_", "sensor_"))
        cells = ("-" if error is None else f"{error:.3g}" for error in errors)
        table.add_row(name, found["unit"], *cells, f"{found['coverage']:.0%}")
    out.print(table, "")


def show_info(out: Console, path: Path, info: dict[str, Any]) -> None:
    what = "a policy" if info["kind"] == "policy" else f"a model of kind {info['kind']}"
    out.print(f"{path} is {what}, made by psm_ros {info['release']}.")
    if info["horizon"]:
        out.print(f"It was trained to predict {info['horizon']} steps ahead.")
    if spec := info["spec"]:
        out.print(f"Period: {info['period_s']:g} s.\n")
        table = new_table(["Topic", "Type", "Without messages"], ["Rate (Hz)"])
        for source in (*spec["observations"], *spec["actions"], *spec.get("targets", ())):
            silence = "holds" if "idle" in source else ""
            if source.get("timeout_s"):
                silence = f"{source['idle']:g} after {source['timeout_s']:g} s"
            table.add_row(source["topic"], source["type"], silence, f"{source['rate_hz']:.4g}")
        out.print(table, "")
    else:
        out.print("It names no topics, so the nodes cannot run it.\n")
    table = new_table(["Role", "Name", "Unit"], ["Least in training", "Greatest"])
    for channel in info["channels"]:
        limits = [f"{limit:.4g}" for limit in channel["range"] or ()] or ["-", "-"]
        table.add_row(channel["role"], channel["name"], channel["unit"], *limits)
    out.print(table)
    if info["scores"]:
        show_scores(out, "Held-out RMS error", info["scores"])
        return
    out.print("\nIt holds no scores.")
    for caution in info["cautions"]:
        out.print(f"Take care: {caution}", style="yellow")
