"""Errors that a user can act on. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class M2F2Error(Exception):
    """Base class of the errors that the command line reports without a traceback."""


class InputError(M2F2Error):
    """A photo, clip, question or data file cannot be used."""


class ModelError(M2F2Error):
    """A configuration, checkpoint or backbone cannot be used."""


class TrainingError(M2F2Error):
    """A training run cannot start or continue."""


_EXTRAS = {
    "research": ("h5py", "matplotlib", "pycocoevalcap", "sklearn", "tensorboard"),
    "paper": ("efficientnet_pytorch", "open_clip"),
    "reconstruct": ("diffusers",),
}


@contextmanager
def translate_missing_extra() -> Iterator[None]:
    """Turn the failed import of an optional dependency into a ModelError that names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = str(error.name).partition(".")[0]
        if extra := next((name for name, modules in _EXTRAS.items() if module in modules), None):
            remedy = f"Install this project's `{extra}` extra: pip install '.[{extra}]' in its clone."
            raise ModelError(f"The module {module} is not installed. {remedy}") from error
        raise


def summarize_exception(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its type name if the message is empty."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def format_truncated_list(names: Iterable[str], max_count: int = 5) -> str:
    """Join the first `max_count` sorted `names`, and append the number of omitted ones."""
    ordered = sorted(names)
    suffix = f" and {len(ordered) - max_count} more" if len(ordered) > max_count else ""
    return ", ".join(ordered[:max_count]) + suffix
