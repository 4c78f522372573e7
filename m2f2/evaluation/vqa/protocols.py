"""The questions and references of each protocol, and the lookup baselines."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from m2f2.datasets.sources.ddvqa import Entry, get_label, parse_topic, read_ddvqa
from m2f2.errors import InputError
from m2f2.evaluation.vqa.predictions import read_json_values
from m2f2.results import REGIONS
from m2f2.utils.files import list_files

Protocol = Literal["ddvqa", "m2f2"]
_OPENINGS = re.compile(r"The (image|person's \w+) looks? (real\.|fake\.|(a bit|very) fake because) ?")


@dataclass(frozen=True)
class Item:
    key: str
    image: str  # the image's key
    kind: str  # `verdict`, or the part that is asked about
    references: tuple[str, ...]


@dataclass(frozen=True)
class Benchmark:
    items: list[Item]
    training: list[Entry]  # the data that the lookups are fitted on; empty if unavailable
    is_rewritten: bool  # the authors' questions, each of which states the true label


def tokenize_text(text: str, protocol: Protocol) -> str:
    return " ".join((re.sub(r"[^\w\s]", "", text.lower()) if protocol == "ddvqa" else text).split())


def load_benchmark(references: Path, protocol: Protocol, keys: Collection[str]) -> Benchmark:
    """For a DD-VQA directory, select the validation or the test split, whichever contains more of `keys`."""
    if references.is_dir() and protocol == "ddvqa":
        entries = read_ddvqa(references)
        with_images = [entry for entry in entries if entry.image] or entries
        splits = {
            name: _list_items([entry for entry in with_images if entry.split == name]) for name in ("test", "val")
        }
        split = max(splits, key=lambda name: sum(item.key in keys or item.image in keys for item in splits[name]))
        return Benchmark(splits[split], [e for e in entries if e.split not in ("test", split)], is_rewritten=False)
    file = next((path for path in list_files(references) if path.name == "test.jsonl"), references)
    if not file.is_file():
        raise InputError(f"{references} is neither the authors' test.jsonl nor a directory that contains it")
    try:
        records = [(key, dict(fields)) for line in read_json_values(file) for key, fields in line]
        items = [
            Item(k, k.rpartition("_")[0], _parse_question_kind(f["question"]), tuple(f["answer"])) for k, f in records
        ]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{file} is not in the form of the authors' test.jsonl") from error
    directories = [references] if references.is_dir() else file.resolve().parents[:2]
    ddvqa_directory = next((directory for directory in directories if (directory / "DQ_FF++").is_dir()), None)
    return Benchmark(
        items,
        [e for e in read_ddvqa(ddvqa_directory) if e.split != "test"] if ddvqa_directory else [],
        is_rewritten=True,
    )


def _list_items(entries: list[Entry]) -> list[Item]:
    return [Item(q.key, e.key, parse_topic(q.text) or "other", q.answers) for e in entries for q in e.questions]


def _parse_question_kind(rewritten_question: str) -> str:
    part = re.match(rf"The ({'|'.join(REGIONS)})\b", rewritten_question)
    return part[1] if part else "verdict"


def build_lookup_baselines(benchmark: Benchmark, verdicts: dict[str, str | None]) -> dict[str, list[str]]:
    """Return the most frequent training answer to each question, without and with the image's verdict."""
    if not benchmark.training:
        return {}
    counts: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
    for item in _list_items(benchmark.training):
        # The authors' references leave out the sentence that gives the verdict.
        answers = [_OPENINGS.sub("", text).capitalize() if benchmark.is_rewritten else text for text in item.references]
        for verdict in (None, get_label(item.image)):
            counts[item.kind, verdict].update(answers)
    most_common = defaultdict(str, {key: answers.most_common(1)[0][0] for key, answers in counts.items()})
    return {
        "blind_lookup": [most_common[item.kind, None] for item in benchmark.items],
        "verdict_lookup": [most_common[item.kind, verdicts.get(item.image)] for item in benchmark.items],
    }
