from dataclasses import replace

import pytest

from m2f2.reporting.sentences import render_headline
from m2f2.results import Finding, Notice, Provenance, Report

REAL, FAKE, REJECTED = Finding("real", 0.1), Finding("fake", 0.99), Finding("inconclusive", 0.1, reason="too small")
EMPTY = Report(None, "", "image", 1, 1, "model", ())


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "no_face"),
        ({"faces": (REAL, FAKE)}, "fake"),
        ({"faces": (REAL, REJECTED)}, "inconclusive"),
        ({"faces": (REAL,), "scene": FAKE}, "fake"),
        ({"scene": REAL}, "no_face"),
        ({"provenance": Provenance(declares_ai=True)}, "inconclusive"),
        ({"faces": (REAL,), "provenance": Provenance(declares_ai=True)}, "inconclusive"),
        ({"faces": (FAKE,), "provenance": Provenance(declares_ai=True)}, "fake"),
        ({"faces": (REAL,), "notices": (Notice("a", "", prevents_clearance=True),)}, "inconclusive"),
        ({"faces": (REAL,), "notices": (Notice("a", ""),)}, "real"),
    ],
)
def test_file_verdict(fields, expected):
    assert replace(EMPTY, **fields).verdict == expected


def test_headline_names_a_declaration_of_ai():
    report = replace(EMPTY, faces=(REAL,), provenance=Provenance(declares_ai=True))
    assert render_headline(report) == "Inconclusive. The file's own metadata says that it was made with AI."
