"""`m2f2 data check`: find unreadable files, duplicates, split leaks and label leaks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from m2f2.datasets.manifest import Row
from m2f2.datasets.samples import find_largest_face
from m2f2.errors import InputError, format_truncated_list
from m2f2.media.images import FORMATS, read_image
from m2f2.media.listing import is_video
from m2f2.media.video import VideoReader
from m2f2.utils.files import hash_file
from m2f2.utils.parallel import map_batches
from m2f2.utils.progress import track_progress

MAX_LEAK_ACCURACY = 0.85  # balanced accuracy, from size or format alone


@dataclass(frozen=True)
class _FileInfo:
    problem: str = ""
    checksum: str = ""
    size: tuple[int, int] = (0, 0)
    format: str = ""
    faceless: bool = False


def check_rows(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """Return the problems, which must be fixed, and the informational notes."""
    files = list(
        track_progress(map_batches(lambda batch: list(map(_inspect_row, batch)), rows, 16), "Checking", len(rows))
    )
    pairs = list(zip(rows, files, strict=True))
    readable = [(row, file) for row, file in pairs if not file.problem]
    problems = [file.problem for file in files if file.problem]
    notes = [f"no face: {row.path}" for row, file in readable if file.faceless]
    rows_by_checksum, splits = defaultdict(list), defaultdict(set)
    for row, file in readable:
        rows_by_checksum[file.checksum].append(row)
        splits[row.group.casefold()].add(row.split)
    for duplicates in (duplicates for duplicates in rows_by_checksum.values() if len(duplicates) > 1):
        is_conflict = len({(row.label, row.split) for row in duplicates}) > 1
        kind = "duplicates with different labels or splits" if is_conflict else "duplicates"
        (problems if is_conflict else notes).append(
            f"{kind}: {format_truncated_list(str(row.path) for row in duplicates)}"
        )
    problems += [
        f"the group {group} is in two splits: {format_truncated_list(group_splits)}"
        for group, group_splits in splits.items()
        if len(group_splits) > 1
    ]
    for source in (None, *sorted({row.source for row in rows})):
        problems += find_label_leaks([(row, file) for row, file in readable if source in (None, row.source)], source)
    return problems, notes


def _inspect_row(row: Row) -> _FileInfo:
    for path in filter(None, (row.path, row.pair, row.mask)):
        try:
            VideoReader(path) if is_video(path) else read_image(path)
        except InputError as error:
            return _FileInfo(f"{path}: {error}")
    if row.dialogues and not row.dialogues.is_file():
        return _FileInfo(f"{row.dialogues}: no such file; check the path")
    if is_video(row.path):
        return _FileInfo(checksum=hash_file(row.path), format=row.path.suffix.lower())
    is_faceless = row.kind == "face" and not row.landmarks and find_largest_face(row.path) is None
    with Image.open(row.path, formats=FORMATS) as image:
        return _FileInfo("", hash_file(row.path), image.size, image.format or "", is_faceless)


def find_label_leaks(pairs: list[tuple[Row, _FileInfo]], source: str | None) -> list[str]:
    labels = [row.is_fake for row, _ in pairs]
    if min(Counter(labels)[label] for label in (False, True)) < 5:
        return []
    formats = np.unique([file.format for _, file in pairs], return_inverse=True)[1][:, None]
    classifier = DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0)
    return [
        f"the {name} alone predicts the label in {source or 'the readable data'} ({accuracy:.0%}); equalize the classes"
        for name, features in (("size", np.array([file.size for _, file in pairs])), ("format", formats))
        if (accuracy := cross_val_score(classifier, features, labels, scoring="balanced_accuracy").mean())
        >= MAX_LEAK_ACCURACY
    ]
