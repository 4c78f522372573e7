"""Select the rows that an evaluation scores."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from m2f2.datasets.manifest import Row, read_manifests
from m2f2.datasets.sources.directory import list_directory
from m2f2.errors import InputError


def select_rows(manifests: Sequence[Path], split: str | None) -> tuple[list[Row], str]:
    """Return the rows of `split` and its name. The default is the first of val, test and all that has rows.

    A directory among `manifests` is read as scenes, in the layout of `m2f2 data folder` or of CASIA.
    """
    rows: list[Row] = []
    for path in manifests:
        rows += (
            [replace(row, kind="scene") for row in list_directory(path, 0)] if path.is_dir() else read_manifests([path])
        )
    split = split or next((name for name in ("val", "test") if any(row.split == name for row in rows)), "all")
    selected = [row for row in rows if split in ("all", row.split)]
    if not selected:
        raise InputError(f"the manifest has no {split} rows; choose another --split")
    return selected, split
