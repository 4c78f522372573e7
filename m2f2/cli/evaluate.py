"""`m2f2 score` and `eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from m2f2.cli.options import Device, Java, Json, Model, OutputDirectory
from m2f2.reporting.tables import print_table
from m2f2.utils.files import write_json
from m2f2.utils.progress import console

if TYPE_CHECKING:
    from m2f2.evaluation.session import EvaluationSession

app = typer.Typer(help="Run a model on labelled data, then score it.", no_args_is_help=True)

Manifests = Annotated[list[Path], Argument(metavar="MANIFEST...")]
Split = Annotated[Literal["train", "val", "test", "all"] | None, Option(help="Default: val, or else test, or all.")]
DEFAULT_OUTPUT_DIRECTORY = Path("results")
_DETECTION_TABLES = ("by_method", "by_source", "by_subgroup", "scenes_by_method", "scenes_by_source", "degraded")


def score(
    predictions: Annotated[Path, Argument(help="Answers or probabilities, as JSONL, JSON or CSV.")],
    references: Annotated[
        Path, Option(metavar="PATH", help="A DD-VQA directory, the authors' test.jsonl, or a manifest.")
    ],
    protocol: Literal["ddvqa", "m2f2"] = "ddvqa",
    compare: Annotated[Path | None, Option(metavar="OTHER", help="Give the paired difference from these.")] = None,
    use_java: Java = True,
    split: Split = None,
    threshold: Annotated[float, Option(min=0, max=1, help="A probability above it counts as fake.")] = 0.5,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY,
    as_json: Json = False,
) -> None:
    """Score any model's DD-VQA answers, or any detector's probabilities against a manifest. No model is loaded."""
    if references.suffix.lower() in (".csv", ".tsv"):
        from m2f2.evaluation.detector_scores import score_detector
        from m2f2.evaluation.selection import select_rows

        rows, name = select_rows([references], split)
        plot_path = output_directory / "score.png"
        results = {"split": name, **score_detector(predictions, rows, references, threshold, compare, plot_path)}
        if as_json:
            print(json.dumps(results))
        else:
            _print_detection_tables(results)
            print_table("paired difference", {"this - other": results["difference"]} if compare else {})
        return
    from m2f2.evaluation.vqa.score import score_predictions

    results = score_predictions(predictions, references, protocol, compare, use_java)
    print(json.dumps(results)) if as_json else _print_scores(results)


def _print_detection_tables(results: dict[str, Any]) -> None:
    print_table(f"split: {results['split']}", {level: results[level] for level in ("frames", "videos")}, transpose=True)
    for table in _DETECTION_TABLES:
        columns = (
            "n",
            "no_face",
            "auc",
            "false_alarms",
            "cleared",
            "caught",
            *(["verdict_changed"] * (table == "degraded")),
        )
        print_table(table, {key: {c: row.get(c) for c in columns} for key, row in results.get(table, {}).items()})


def _print_scores(results: dict[str, Any]) -> None:
    print_table(f"n = {results['n']}", results["figures"], transpose=True)
    print_table("question", results["by_question"])
    print_table("method", results["by_method"])
    note_keys = (
        "note",
        "no_verdict",
        "faces",
        "inconclusive",
        "no_face",
        "meteor_reason",
        "spice_reason",
        "lookup_reason",
    )
    print(*(f"{key.replace('_', ' ')}: {results[key]}" for key in note_keys if key in results), sep="\n")


@app.command()
def detect(
    manifests: Manifests,
    split: Split = None,
    degrade: Annotated[
        bool, Option("--degrade", help="Repeat under compression, rescaling, blur, noise and mirroring.")
    ] = False,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY,
    model: Model = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Verdicts and probabilities, by method and source, per frame and per video."""
    from m2f2.evaluation.detection import DEGRADATIONS, evaluate_detection
    from m2f2.evaluation.selection import select_rows
    from m2f2.evaluation.session import EvaluationSession

    rows, name = select_rows(manifests, split)
    session = EvaluationSession(model, device, output_directory)
    results: dict[str, Any] = {"split": name} | evaluate_detection(session, rows, list(DEGRADATIONS) if degrade else [])
    if _write_results(session, "detect", results, as_json):
        _print_detection_tables(results)
        for file in results["no_face_files"]:
            print(f"no face: {file}")
    for file, error in results["errors"].items():
        console.print(f"{file}: error: {error}")
    raise typer.Exit(int(bool(results["errors"])))


@app.command()
def localize(
    manifests: Manifests,
    split: Split = None,
    questions: Annotated[int, Option(min=0, help="Questions in new wordings to check against the evidence.")] = 200,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY,
    model: Model = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """The mask and the attention map against known masks, and the chat against the mask."""
    from m2f2.evaluation.localization import evaluate_localization
    from m2f2.evaluation.selection import select_rows
    from m2f2.evaluation.session import EvaluationSession

    rows, name = select_rows(manifests, split)
    session = EvaluationSession(model, device, output_directory)
    results: dict[str, Any] = {"split": name} | evaluate_localization(session, rows, questions)
    if _write_results(session, "localize", results, as_json):
        masks = results["masks"]
        print_table(f"split: {name}", {key: row for key, row in masks.items() if "/" not in key}, transpose=True)
        columns = ("n", "mask_auc", "mask_f1", "mask_iou", "oval_iou", "named_first")
        print_table("by kind", {key: {c: row.get(c) for c in columns} for key, row in masks.items() if "/" in key})
        print_table(
            "pixel confidence",
            {k: {"calibration_error": v["calibration_error"]} for k, v in results["mask_calibration"].items()},
        )
        grounding = {key: value for key, value in results.get("grounding", {}).items() if key != "misunderstood"}
        print_table("grounding", {"chat": grounding}, transpose=True)
        print(f"no face: {len(results['no_face_files'])} files")


@app.command()
def ddvqa(
    root: Annotated[Path, Argument(exists=True, file_okay=False, help="The DD-VQA directory.")],
    split: Literal["val", "test"] = "val",
    use_java: Java = True,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY,
    model: Model = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Answer DD-VQA's questions and score the descriptions. Repeating the command resumes."""
    from m2f2.evaluation.session import EvaluationSession
    from m2f2.evaluation.vqa.answers import evaluate_ddvqa

    session = EvaluationSession(model, device, output_directory)
    results = evaluate_ddvqa(session, root, split, use_java)
    if _write_results(session, f"ddvqa-{split}", results, as_json):
        _print_scores(results)


@app.command()
def conversation(
    dialogues: Annotated[Path | None, Argument(help="A YAML file. Default: the packaged test dialogues.")] = None,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY,
    model: Model = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Multi-turn dialogues against their expected lookups and subjects."""
    from m2f2.evaluation.dialogues import evaluate_conversation
    from m2f2.evaluation.session import EvaluationSession

    session = EvaluationSession(model, device, output_directory)
    results = evaluate_conversation(session, dialogues)
    if _write_results(session, "conversation", results, as_json):
        rates = {name: value for name, value in results.items() if isinstance(value, dict)}
        print_table(f"n = {results['n']}", {"chat": rates}, transpose=True)


def _write_results(session: "EvaluationSession", name: str, results: dict[str, Any], as_json: bool) -> bool:
    """Write the results, and return whether this process should print the tables."""
    if not session.state.is_main_process:
        return False
    write_json(session.output_directory / f"{name}.json", results)
    console.print(f"Wrote {session.output_directory / name}.json")
    if as_json:
        print(json.dumps(results))
    return not as_json
