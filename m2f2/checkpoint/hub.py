"""Resolve a model name to a local directory."""

import os
import re
from pathlib import Path

from huggingface_hub import snapshot_download

from m2f2.errors import ModelError, summarize_exception
from m2f2.utils.resources import WEIGHTS_DIRECTORY


def resolve_model_directory(name: str | os.PathLike[str] | None) -> Path:
    """`name` is a directory, a Hugging Face hub id, or None for the shipped model."""
    if name is None:
        return WEIGHTS_DIRECTORY
    if Path(name).is_dir():
        return Path(name)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(name)) or Path(name).parent.is_dir():
        raise ModelError(f"The model directory {name} does not exist.")
    try:
        return Path(snapshot_download(str(name)))
    except Exception as error:  # the hub client passes on the transport errors of its HTTP library
        raise ModelError(f"{name} is not a directory, and its download failed: {summarize_exception(error)}") from error
