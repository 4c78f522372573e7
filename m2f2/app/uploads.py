"""Uploaded files. Each has its own directory, which is deleted when its analysis ends."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastapi import UploadFile

from m2f2.utils.files import atomic_write

MAX_UPLOAD_BYTES = 2 * 10**9
ABANDONED_AFTER_SECONDS = 3600
_paths_in_use: set[Path] = set()


def get_display_name(upload: UploadFile) -> str:
    return (upload.filename or "").replace("\\", "/").rpartition("/")[2][:200] or "upload"


def store_upload(upload: UploadFile, upload_directory: Path) -> Path:
    """The client's file name is not used on disk."""
    path = Path(tempfile.mkdtemp(dir=upload_directory)) / "upload"
    with atomic_write(path, fsync=False) as temporary_path, temporary_path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


@contextmanager
def delete_after_use(path: Path) -> Iterator[Path]:
    _paths_in_use.add(path)
    try:
        yield path
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)
        _paths_in_use.discard(path)


def delete_abandoned_uploads(upload_directory: Path) -> None:
    """A `gradio_client` upload is a separate request, and its analysis may never be requested."""
    for path in upload_directory.glob("*/upload"):
        with suppress(FileNotFoundError):
            if path not in _paths_in_use and path.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                shutil.rmtree(path.parent)
