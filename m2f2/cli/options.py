"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Model = Annotated[str | None, Option(metavar="DIR", help="A model directory or hub id. Default: the shipped model.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps. Default: the fastest available.")]
Quantize = Annotated[Literal["4bit", "8bit"] | None, Option(help="Quantize the language model.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, to standard output.")]
Java = Annotated[bool, Option("--java/--no-java", help="Compute METEOR and SPICE, which need Java.")]
OutputDirectory = Annotated[Path, Option("--out", metavar="DIR", help="The output directory.")]
