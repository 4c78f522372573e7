"""Directory listings, atomic writes and content hashes."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4


def list_files(directory: Path, follow_symlinks: bool = True) -> list[Path]:
    """List non-hidden files recursively. A link that would form a cycle is not followed.

    Without `follow_symlinks`, each link to a directory is listed instead of its files.
    """
    paths = []
    for current, subdirectories, names in os.walk(directory, followlinks=follow_symlinks):
        visited = [Path(current), *(parent for parent in Path(current).parents if parent.is_relative_to(directory))]
        ancestors = {ancestor for path in map(Path.resolve, visited) for ancestor in (path, *path.parents)}
        subdirectories[:] = [n for n in subdirectories if n[0] != "." and Path(current, n).resolve() not in ancestors]
        names += [] if follow_symlinks else [name for name in subdirectories if Path(current, name).is_symlink()]
        paths += [Path(current, name) for name in names if name[0] != "."]
    return sorted(paths)


@contextmanager
def atomic_write(path: Path, fsync: bool = True) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".partial-{uuid4().hex[:8]}{path.suffix}")
    try:
        yield temporary_path
        if fsync:
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def hash_file(path: Path) -> str:
    """Return the SHA-256 hex digest of the file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_digest(*parts: bytes | str) -> str:
    """Return a 128-bit hex digest of the sequence `parts`."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:32]
