"""The command line. Commands import what they need when they run, so that `--help` does not import torch."""

from typing import Annotated

import typer

from m2f2.cli import data, evaluate, train, use
from m2f2.cli.startup import configure_logging
from m2f2.errors import M2F2Error, translate_missing_extra
from m2f2.utils.progress import console

app = typer.Typer(
    help="Is this face fake, where, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (use.demo, use.detect, use.chat, train.train, train.export, evaluate.score):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(evaluate.app, name="eval")


@app.callback()
def _initialize(local_rank: Annotated[int, typer.Option("--local_rank", hidden=True)] = 0) -> None:
    """The `deepspeed` launcher passes --local_rank before the command. The rank is read from the environment."""
    configure_logging()


def main() -> None:
    try:
        with translate_missing_extra():
            app(prog_name="m2f2")
    except M2F2Error as error:
        console.print(f"error: {error}")
        raise SystemExit(1) from error
    except OSError as error:
        console.print(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        raise SystemExit(1) from error
