"""Results as tables in the terminal."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

PIPED_WIDTH = 1000  # columns; large enough that a piped table never wraps


def print_table(title: str, rows: Mapping[str, Mapping[str, Any]], transpose: bool = False) -> None:
    """Print one row for each entry of `rows`, or one column if `transpose` is set."""
    if not rows:
        return
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    if transpose:
        print_table(title, {name: {entry: row.get(name) for entry, row in rows.items()} for name in columns})
        return
    table = Table(title, *columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for name, row in rows.items():
        table.add_row(name, *(_format_cell(row.get(column)) for column in columns))
    Console(markup=False, highlight=False, width=None if Console().is_terminal else PIPED_WIDTH).print(table)


def _format_cell(value: Any) -> str:
    if isinstance(value, dict):
        interval = " ({:.3f} to {:.3f})".format(*value["interval"]) if value["interval"] else ""
        return _format_cell(value["value"]) + interval
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
