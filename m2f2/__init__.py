"""m2f2: is this face fake, where, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from m2f2.errors import InputError, M2F2Error, ModelError

if TYPE_CHECKING:
    from m2f2.assistant import Assistant, load
    from m2f2.results import Answer, Evidence, Notice, Provenance, Report, SceneEvidence

__all__ = [
    "Answer",
    "Assistant",
    "Evidence",
    "InputError",
    "M2F2Error",
    "ModelError",
    "Notice",
    "Provenance",
    "Report",
    "SceneEvidence",
    "load",
]


def __getattr__(name: str) -> Any:
    """Import lazily, so that importing the package does not import torch."""
    if name not in __all__:
        raise AttributeError(f"module 'm2f2' has no attribute {name!r}")
    return getattr(import_module("m2f2.assistant" if name in ("Assistant", "load") else "m2f2.results"), name)
