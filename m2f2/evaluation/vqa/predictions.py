"""Read answers in this project's JSONL, the M2F2-Det authors' two JSONL formats, or plain CSV or JSON."""

import json
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from m2f2.datasets.manifest import read_table
from m2f2.errors import InputError, format_truncated_list, summarize_exception


def read_json_values(path: Path) -> list[Any]:
    """Parse JSON or JSON Lines. An object becomes a tuple of pairs, which preserves duplicate keys."""
    decoder, values, offset = json.JSONDecoder(object_pairs_hook=tuple), [], 0
    try:
        text = path.read_text(encoding="utf-8-sig")
        while start := re.compile(r"\S").search(text, offset):
            value, offset = decoder.raw_decode(text, start.start())
            values += value if isinstance(value, list) else [value]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as JSON in UTF-8: {summarize_exception(error)}") from error
    return values


def read_predictions(path: Path) -> dict[str, str]:
    """Return the answers by key. A key identifies a question or, in a file of judgements, an image."""
    if path.suffix.lower() in (".csv", ".tsv"):
        records: list[Any] = [tuple(cells.items()) for _, cells in read_table(path)]
    else:
        records = read_json_values(path)
    pairs = [
        pair for index, record in enumerate(records, 1) for pair in _parse_record(record, f"{path}, entry {index}")
    ]
    if duplicates := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InputError(f"{path} has duplicate keys: {format_truncated_list(duplicates, 20)}")
    if not pairs:
        raise InputError(f"{path} holds no answers")
    return {key: re.sub(r"</?s>", "", answer or "").strip() for key, answer in pairs}


def _parse_record(record: Any, location: str) -> list[tuple[str, str | None]]:
    fields = dict(record) if isinstance(record, tuple) else {"": 0}
    if "key" in fields or "image" in fields:
        key = fields.get("key") or Path(str(fields.get("image", ""))).stem
        record = [(key, fields.get("answer", fields.get("text", 0)))]
    if not isinstance(record, tuple | list) or not all(isinstance(answer, str | None) for _, answer in record):
        raise InputError(f"{location}: expected a `key` and its `answer` as text")
    return [(str(key), answer) for key, answer in record]


def check_keys(path: Path, actual: Collection[str], expected: Collection[str]) -> None:
    mismatches = {"missing": set(expected) - set(actual), "unknown": set(actual) - set(expected)}
    if problems := [
        f"{len(keys)} {kind} keys ({format_truncated_list(keys, 20)})" for kind, keys in mismatches.items() if keys
    ]:
        raise InputError(f"{path} has {' and '.join(problems)}; check --references and --protocol")
