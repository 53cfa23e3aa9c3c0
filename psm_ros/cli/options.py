"""Arguments that several `psm` commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from psm_ros.core.atomic import check_writable
from psm_ros.core.errors import InputError

Bags = Annotated[
    list[Path], Argument(metavar="BAG...", help="Bag folders, or .mcap, .db3, .bag or .csv files.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file from 'psm fit'.")]
Device = Annotated[str, Option(help="cpu, cuda, cuda:N or auto.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
SpecPath = Annotated[Path | None, Option(help="Topics and fields; by default they are chosen.")]
Seed = Annotated[int, Option(help="The same seed and input give the same result.")]


def check_output(path: Path, suffix: str) -> None:
    """Before any work, and so that a slip in the arguments cannot overwrite an input."""
    check_writable(path)
    inputs = {".mcap", ".db3", ".bag", ".zstd", ".csv", ".tsv", ".yaml", ".yml", ".psm"} - {suffix}
    if path.suffix in inputs and path.exists():
        raise InputError(
            f"{path} holds other data, and would be lost; name the output NAME{suffix}"
        )
