import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2f2.datasets.manifest import Row, read_manifests, write_manifest
from m2f2.errors import InputError

CLEAN = "path,label,split\nin/a.jpg,real,train\nin/b.jpg,fake,val\n"


def parse_manifest(directory, text, encoding="utf-8"):
    (directory / "m.csv").write_bytes(text.encode(encoding))
    return read_manifests([directory / "m.csv"])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("/", "\\"),
        '\nPath, Label ,SPLIT,\n,,,\n"in/a.jpg",Real,Train,\n\nin/b.jpg, FAKE ,Validation\n,,\n',
    ],
)
def test_spreadsheet_variants_parse_like_the_clean_manifest(text, tmp_path):
    assert parse_manifest(tmp_path, text) == parse_manifest(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "c.jpg,1,train\n", "line 4: the label is '1'"),
        (CLEAN + "c.jpg,real,dev\n", "line 4: the split is 'dev'"),
        (CLEAN + "c,d.jpg,real,train\n", "line 4: more cells"),
        ("file,label\na.jpg,real\n", "line 2: no path"),
        ("path,label,label\n", "duplicate column"),
        ("path,label,weight\na.jpg,real,0\n", "line 2: the weight is 0"),
        ("path,label,landmarks\na.jpg,real,1 2 x\n", "expected 10 finite numbers"),
        ("path,label,kind\na.jpg,real,cat\n", "the kind is 'cat'"),
        ("path,label\n", "lists no files"),
    ],
)
def test_invalid_manifest_names_the_line_and_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        parse_manifest(tmp_path, text)


def test_non_utf8_encoding_is_rejected(tmp_path):
    with pytest.raises(InputError, match="CSV UTF-8"):
        parse_manifest(tmp_path, CLEAN, "utf-16")


@given(st.lists(st.text("ab ,;\"'é写", min_size=1, max_size=8), min_size=1, max_size=4))
def test_manifest_round_trips(tmp_path_factory, names):
    directory = tmp_path_factory.mktemp("m")
    rows = [
        Row(
            directory / f"x{name}.jpg",
            "fake",
            "m",
            "val",
            "g",
            directory / "r.jpg",
            source="s",
            weight=0.5,
            landmarks=(1.5,) * 10,
        )
        for name in names
    ]
    write_manifest(directory / "sub/m.csv", rows)
    assert read_manifests([directory / "sub/m.csv"]) == rows
