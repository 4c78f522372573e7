"""The manifest: a CSV file that lists labelled files."""

import csv
import io
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from m2f2.errors import InputError, summarize_exception
from m2f2.utils.files import compute_digest, write_text

_PATH_COLUMNS = ("path", "pair", "mask", "dialogues")
_SPLIT_ALIASES = {"": "train", "train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


@dataclass(frozen=True)
class Row:
    """One line of a manifest. `data/README.md` describes the columns."""

    path: Path
    label: str
    method: str = ""
    split: str = "train"
    group: str = ""
    pair: Path | None = None
    mask: Path | None = None
    source: str = ""
    dialogues: Path | None = None
    kind: str = "face"
    weight: float | None = None
    landmarks: tuple[float, ...] = ()
    subgroup: str = ""

    @property
    def is_fake(self) -> bool:
        return self.label == "fake"


def read_table(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Return (line number, cells by lower-case column name) for each non-blank row of a CSV file."""
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if lines and re.fullmatch(r"sep=.\s*", lines[0]):  # Excel's delimiter hint
        lines[0] = "\n"
    header_line = next((line for line in lines if line.strip()), "")
    reader = csv.reader(lines, delimiter=max(",;\t", key=header_line.count), skipinitialspace=True, strict=True)
    try:
        records = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {summarize_exception(error)}") from error
    if not records:
        raise InputError(f"{path} is empty")
    names = [name.lower() for name in records[0][1]]
    if duplicates := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}, line {records[0][0]}: duplicate column {duplicates[0]!r}")
    for line_number, cells in records[1:]:
        if any(cells[len(names) :]):
            raise InputError(f"{path}, line {line_number}: more cells than column names; the header must come first")
    return [(line_number, dict(zip(names, cells, strict=False))) for line_number, cells in records[1:]]


def read_manifests(paths: Sequence[Path]) -> list[Row]:
    rows = []
    for path in paths:
        for line_number, cells in read_table(path):
            try:
                rows.append(_parse_row(path, cells))
            except ValueError as error:
                raise InputError(f"{path}, line {line_number}: {error}") from error
    if not rows:
        raise InputError(f"{', '.join(map(str, paths))} lists no files")
    return rows


def _parse_row(manifest_path: Path, cells: dict[str, str]) -> Row:
    def resolve_path(column: str) -> Path | None:
        name = cells.get(column, "").replace("\\", "/")
        return Path(os.path.abspath(manifest_path.parent / name)) if name else None

    path = resolve_path("path")
    label, split, kind = (cells.get(column, "").lower() for column in ("label", "split", "kind"))
    weight, landmarks = _parse_numbers(cells, "weight", 1), _parse_numbers(cells, "landmarks", 10)
    if path is None:
        raise ValueError("no path; the header must name the columns path and label")
    if label not in ("real", "fake"):
        raise ValueError(f"the label is {label!r}; expected real or fake")
    if split not in _SPLIT_ALIASES:
        raise ValueError(f"the split is {split!r}; expected train, val or test")
    if kind not in ("", "face", "scene"):
        raise ValueError(f"the kind is {kind!r}; expected face or scene")
    if weight and weight[0] <= 0:
        raise ValueError(f"the weight is {weight[0]}; expected a positive number")
    return Row(
        path=path,
        label=label,
        method="real" if label == "real" else cells.get("method") or "unknown",
        split=_SPLIT_ALIASES[split],
        group=cells.get("group") or str(path),
        pair=resolve_path("pair"),
        mask=resolve_path("mask"),
        source=cells.get("source") or manifest_path.stem,
        dialogues=resolve_path("dialogues"),
        kind=kind or "face",
        weight=weight[0] if weight else None,
        landmarks=landmarks,
        subgroup=cells.get("subgroup", ""),
    )


def _parse_numbers(cells: dict[str, str], column: str, count: int) -> tuple[float, ...]:
    """Parse `count` space-separated numbers, with a decimal point or comma. An empty cell gives ()."""
    text = cells.get(column, "")
    try:
        numbers = tuple(map(float, text.replace(",", ".").split()))
    except ValueError:
        numbers = ()
    if text and (len(numbers) != count or not all(map(math.isfinite, numbers))):
        raise ValueError(f"{column} is {text!r}; expected {count} finite number{'s' * (count > 1)}")
    return numbers


def write_manifest(path: Path, rows: Iterable[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, [column.name for column in fields(Row)], lineterminator="\n")
    writer.writeheader()
    for cells in map(vars, rows):
        paths = {c: Path(os.path.relpath(cells[c], path.parent)).as_posix() for c in _PATH_COLUMNS if cells[c]}
        writer.writerow(cells | paths | {"landmarks": " ".join(map(str, cells["landmarks"]))})
    write_text(path, text.getvalue())


def split_validation(rows: Sequence[Row]) -> list[Row]:
    """Move a fifth of the training groups to `val`, stratified by label. A fake follows the group of its `pair`."""
    group_by_path = {row.path: row.group for row in rows}
    groups = [group_by_path.get(row.pair or row.path, row.group) for row in rows]
    labels_by_group = defaultdict(set)
    for row, group in zip(rows, groups, strict=True):
        if row.split == "train":
            labels_by_group[group].add(row.label)
    held_out: set[str] = set()
    for stratum in ({"real"}, {"fake"}, {"real", "fake"}):
        members = (group for group, labels in labels_by_group.items() if labels == stratum)
        held_out.update(sorted(members, key=compute_digest)[1::5])
    return [
        replace(row, split="val") if row.split == "train" and group in held_out else row
        for row, group in zip(rows, groups, strict=True)
    ]


def compute_fingerprint(rows: Iterable[Row]) -> str:
    """Hash the labels, file names and file sizes of `rows`. Moving the whole data set does not change the hash."""

    def describe_row(row: Row) -> str:
        files = [(p.name, p.is_file() and p.stat().st_size) for column in _PATH_COLUMNS if (p := getattr(row, column))]
        return f"{files} {row.method} {row.split} {row.source} {row.kind} {row.weight} {row.landmarks}"

    return compute_digest(*map(describe_row, rows))
