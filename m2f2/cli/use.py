"""`m2f2 detect`, `chat` and `demo`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from m2f2.cli.options import Device, Json, Model, Quantize
from m2f2.cli.startup import load_assistant
from m2f2.errors import InputError
from m2f2.utils.progress import console


def detect(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Photos, clips and directories.")],
    as_json: Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a row for each face.")] = None,
    masks: Annotated[Path | None, Option(metavar="DIR", help="Write the masks of each face and scene.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a self-contained report.")] = None,
    embeddings: Annotated[Path | None, Option(metavar="FILE.npz", help="Write the forgery embeddings.")] = None,
    frames: Annotated[Path | None, Option(metavar="DIR", help="Write each clip's most suspicious frames.")] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Examine the faces, the scene and the provenance of photos, clips and directories."""
    from m2f2.cli.detect import OutputOptions, detect_all

    if not detect_all(paths, OutputOptions(as_json, csv, masks, report, embeddings, frames), model, device):
        raise typer.Exit(1)


def chat(
    file: Annotated[str, Argument(help="A photo or clip.")],
    questions: Annotated[list[str] | None, Option("--question", "-q", help="Ask this; may be repeated.")] = None,
    face: Annotated[int, Option(min=0, help="Which face, from 0 for the largest.")] = 0,
    as_json: Json = False,
    model: Model = None,
    device: Device = None,
    quantize: Quantize = None,
) -> None:
    """Ask about a photo or a clip. Without -q, questions are read as you type them."""
    from m2f2.chat.prompt_builder import validate_question
    from m2f2.cli.detect import describe_report

    for question in questions or ():
        validate_question(question)
    assistant = load_assistant(model, device, quantize)
    try:
        report = assistant.analyze(file)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    if not questions:
        console.print(describe_report(report))
    conversation = assistant.chat(report, face)
    for question in questions or _read_questions():
        try:
            if as_json:
                print(json.dumps(conversation.ask(question).to_json()), flush=True)
                continue
            printed = ""
            for answer in conversation.stream(question):
                print(answer.text.removeprefix(printed), end="", flush=True)
                printed = answer.text
            print()
        except InputError as error:
            if questions:
                raise
            console.print(f"error: {error}")


def _read_questions() -> Iterator[str]:
    console.print("Ask a question. Type quit, or press Ctrl-D, to stop.")
    while True:
        console.print("> ", end="")
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("quit", "exit"):
            return
        if line.strip():
            yield line.strip()


def demo(
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 7860.")] = None,
    host: Annotated[str, Option(help="Any address but loopback needs --auth.")] = "127.0.0.1",
    auth: Annotated[str | None, Option(metavar="USER:PASS", envvar="M2F2_AUTH", help="Require this login.")] = None,
    model: Model = None,
    device: Device = None,
    quantize: Quantize = None,
) -> None:
    """Open the chat in a browser."""
    from m2f2.app.access import check_access

    try:
        credentials = check_access(host, auth)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error
    assistant = load_assistant(model, device, quantize)
    from m2f2.app.server import serve

    serve(assistant, host, port, credentials)
