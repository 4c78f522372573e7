"""Profiles: YAML files of model and training settings, with inheritance and command-line overrides."""

from collections.abc import Sequence
from typing import Any

import yaml

from m2f2.config.base import Settings, read_named_yaml, validate_settings
from m2f2.config.model import ModelConfig
from m2f2.config.renames import rename_keys
from m2f2.config.training import TrainConfig
from m2f2.errors import ModelError, summarize_exception


class Profile(Settings):
    model: ModelConfig
    train: TrainConfig


def load_profile(name: str, overrides: Sequence[str] = (), model: ModelConfig | None = None) -> Profile:
    """Read the profile `name`, replace its `model` section if given, and apply `dotted.key=value` overrides."""
    content = validate_settings(Profile, _read_profile(name), name).model_dump(mode="json")
    if model is not None:
        content["model"] = model.model_dump(mode="json")
    for override in overrides:
        _apply_override(content, override)
    return validate_settings(Profile, rename_keys(content), "--set")


def _read_profile(name: str, descendants: tuple[str, ...] = ()) -> Any:
    if name in descendants:
        raise ModelError(f"Profile {name} extends itself through {list(descendants)}.")
    content = rename_keys(read_named_yaml(name, "training/profiles"))
    if isinstance(content, dict) and "extends" in content:
        return _merge_sections(_read_profile(str(content.pop("extends")), (*descendants, name)), content)
    return content


def _merge_sections(base: Any, update: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(update, dict)):
        return update
    return base | {key: _merge_sections(base.get(key), value) for key, value in update.items()}


def _apply_override(content: dict[str, Any], override: str) -> None:
    dotted_key, separator, value = override.partition("=")
    *parents, key = dotted_key.split(".")
    section: Any = content
    for parent in parents:
        section = section.get(parent) if isinstance(section, dict) else None
    if not separator or not isinstance(section, dict):
        raise ModelError(f"Cannot set {override!r}. Expected KEY=VALUE, as in train.stage1.batch_size=8.")
    try:
        section[key] = yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise ModelError(f"Cannot set {override!r}: {summarize_exception(error)}") from error
    if key == "name" and "revision" in section:
        section["revision"] = None  # a revision identifies a commit of the replaced repository


def diff_settings(before: Any, after: Any, path: str = "") -> list[str]:
    """Return `key: old -> new` for each value that differs between two nested dicts."""
    if isinstance(before, dict) and isinstance(after, dict):
        keys = sorted({*before, *after})
        return [d for key in keys for d in diff_settings(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))]
    return [] if before == after else [f"{path}: {before} -> {after}"]
