"""Import a directory with the subdirectories `real/`, `fake/` and, optionally, `masks/`."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from m2f2.datasets.manifest import Row
from m2f2.errors import InputError
from m2f2.media.listing import list_media_files
from m2f2.utils.files import compute_digest


def list_directory(root: Path, val_fraction: float, group_by: str | None = None) -> list[Row]:
    """A fake is paired with the real whose name is part of its own, as `183` is of `Deepfakes_183_253`.

    A subdirectory of `fake/` names the method. Directories named train, val or test fix the split; otherwise whole
    groups go to validation, chosen by a hash of their names.
    """
    paths_by_role: dict[str, list[Path]] = {"real": [], "fake": [], "masks": []}
    for path in list_media_files(root):
        if role := next((role for name in _list_parent_names(path, root) if (role := _parse_role(name))), None):
            paths_by_role[role].append(path)
    if not paths_by_role["real"] and not paths_by_role["fake"]:
        raise InputError(f"{root} has no real/ or fake/ directory with photos or clips in it")
    reals = {_get_match_key(path, root): path for path in paths_by_role["real"]}
    masks = defaultdict(list)
    for path in paths_by_role["masks"]:
        masks[re.sub(r"[_.-](gt|mask)$", "", _get_match_key(path, root))].append(path)
    rows = [Row(path, "real", "real", group=path.stem) for path in paths_by_role["real"]]
    for path in paths_by_role["fake"]:
        prefix, _, name = _get_match_key(path, root).rpartition("/")
        parts = name.split("_")
        matches = [part for part in parts if f"{prefix}/{part}" in reals] if len(parts) > 1 else []
        pair = reals[f"{prefix}/{matches[0]}"] if matches else None
        method = "unknown" if _parse_role(path.parent.name) else path.parent.name
        candidates = masks[_get_match_key(path, root)]
        if len(candidates) > 1:  # equal file names under several methods
            candidates = [mask for mask in candidates if mask.parent.name == path.parent.name]
        rows.append(Row(path, "fake", method, group=(pair or path).stem, pair=pair, mask=next(iter(candidates), None)))
    return [_assign_split(row, root, val_fraction, group_by) for row in rows]


def _list_parent_names(path: Path, root: Path) -> list[str]:
    return [name.lower() for name in path.relative_to(root).parts[:-1]]


def _parse_role(name: str) -> str | None:
    if re.search(r"ground.?truth|(^|[ _-])gt$", name, re.IGNORECASE):
        return "masks"
    return {
        "real": "real",
        "fake": "fake",
        "au": "real",
        "tp": "fake",
        "sp": "fake",
        "mask": "masks",
        "masks": "masks",
    }.get(name.lower())


def _get_match_key(path: Path, root: Path) -> str:
    """Return the path above real/, fake/ or masks/, plus the file's stem. Related files have equal keys."""
    names = _list_parent_names(path, root)
    prefix = names[: next(index for index, name in enumerate(names) if _parse_role(name))]
    return f"{'/'.join(prefix)}/{path.stem}"


def _assign_split(row: Row, root: Path, val_fraction: float, group_by: str | None) -> Row:
    try:
        match = re.search(group_by, row.path.stem) if group_by else None
    except re.error as error:
        raise InputError(f"--group-by is not a regular expression: {error}") from error
    group = match[0] if match else row.group
    named_split = next((name for name in _list_parent_names(row.path, root) if name in ("train", "val", "test")), None)
    split = named_split or ("val" if int(compute_digest(group), 16) % 1000 < 1000 * val_fraction else "train")
    # With explicit split directories, equal file names in two splits do not imply the same person.
    group = f"{named_split}-{group}" if named_split and not match else group
    return replace(row, split=split, group=f"{root.name}-{group}", source=root.name)
