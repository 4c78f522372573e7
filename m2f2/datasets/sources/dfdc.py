"""The DeepFake Detection Challenge (Dolhansky et al., 2020): training parts, or the test set."""

import json
from collections.abc import Iterator
from pathlib import Path

from m2f2.datasets.manifest import Row, read_table
from m2f2.datasets.sources.frames import Video
from m2f2.errors import InputError, summarize_exception


def list_dfdc(root: Path) -> list[Video]:
    """A directory with `labels.csv` is the test set. Any other with `metadata.json` is a training part."""
    directories = [root, *sorted(path for path in root.iterdir() if path.is_dir())]
    rows: list[Row] = []
    for directory in directories:
        try:
            if (directory / "labels.csv").is_file():
                rows += _iterate_test_rows(directory)
            elif (directory / "metadata.json").is_file():
                rows += _iterate_training_rows(directory)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"cannot read the labels in {directory}: {summarize_exception(error)}") from error
    if not rows:
        raise InputError(f"no labels.csv or metadata.json in {root} or its subdirectories")
    return list(map(Video, rows))


def _build_row(path: Path, is_fake: bool, split: str, pair: Path | None = None) -> Row:
    label, method = ("fake", "face swap") if is_fake else ("real", "real")
    return Row(path, label, method, split, f"dfdc-{(pair or path).stem}", pair, source="dfdc")


def _iterate_test_rows(directory: Path) -> Iterator[Row]:
    for _, cells in read_table(directory / "labels.csv"):
        yield _build_row(directory / cells["filename"], float(cells["label"]) == 1, "test")


def _iterate_training_rows(directory: Path) -> Iterator[Row]:
    for name, entry in json.loads((directory / "metadata.json").read_bytes()).items():
        pair = directory / entry["original"] if entry.get("original") else None
        yield _build_row(directory / name, entry["label"] == "FAKE", "train", pair)
