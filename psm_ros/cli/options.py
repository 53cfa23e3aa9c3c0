"""Arguments that several `psm` commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Bags = Annotated[
    list[Path], Argument(metavar="BAG...", help="Bag folders, or .mcap, .db3, .bag or .csv files.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file from 'psm fit'.")]
Device = Annotated[str, Option(help="cpu, cuda, cuda:N or auto.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
SpecPath = Annotated[Path | None, Option(help="Topics and fields; by default they are chosen.")]
Seed = Annotated[int, Option(help="The same seed and input give the same result.")]
