"""Progress bars on standard error. Standard output is reserved for results."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def create_progress_bar(enabled: bool = True) -> Progress:
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=Console().is_terminal,
        disable=not (enabled and console.is_terminal),
    )


def track_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with create_progress_bar() as progress_bar:
        yield from progress_bar.track(items, total=total, description=description)
