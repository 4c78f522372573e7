"""Locations of packaged resources, shipped weights and caches."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from platformdirs import user_cache_path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
WEIGHTS_DIRECTORY = PACKAGE_DIRECTORY / "weights"


def get_resource_path(relative_path: str) -> Path:
    """Resolve a path under `prompts/`, `training/`, `data/` or `demo/`, in an installed package or a checkout."""
    is_installed = (PACKAGE_DIRECTORY / Path(relative_path).parts[0]).is_dir()
    return (PACKAGE_DIRECTORY if is_installed else PACKAGE_DIRECTORY.parent) / relative_path


@cache
def load_prompts(name: str) -> Any:
    """Parse `prompts/<name>.yaml`. The result is cached and must not be mutated."""
    return yaml.safe_load(get_resource_path(f"prompts/{name}.yaml").read_bytes())


def get_cache_directory(name: str) -> Path:
    """Create and return the subdirectory `name` of `M2F2_CACHE`, or of the user's cache directory."""
    directory = Path(os.environ.get("M2F2_CACHE") or user_cache_path("m2f2")) / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory
