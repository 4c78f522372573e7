"""The base class of all settings, validation, and YAML lookup."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from m2f2.errors import ModelError, summarize_exception
from m2f2.utils.resources import get_resource_path

Fraction = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


S = TypeVar("S", bound=Settings)


def validate_settings(settings_class: type[S], content: Any, origin: object) -> S:
    try:
        return settings_class.model_validate(content)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        raise ModelError(f"Invalid settings in {origin}: {problems}") from error


def read_named_yaml(name: str, resource_directory: str) -> Any:
    """Parse the YAML file whose stem in `resource_directory`, or whose path, is `name`."""
    packaged = {path.stem: path for path in get_resource_path(resource_directory).glob("*.yaml")}
    try:
        return yaml.safe_load(packaged.get(name, Path(name)).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        expected = f"Expected a YAML file or one of {sorted(packaged)}."
        raise ModelError(f"Cannot read {name}: {summarize_exception(error)}. {expected}") from error
