"""Celeb-DF (Li et al., CVPR 2020), in its official layout."""

from pathlib import Path

from m2f2.datasets.manifest import Row
from m2f2.datasets.sources.frames import Video
from m2f2.errors import InputError

TEST_LIST_NAME = "List_of_testing_videos.txt"


def list_celeb_df(root: Path) -> list[Video]:
    """Return the official test videos. The fake `id0_id1_0000` derives from the real `id0_0000`."""
    try:
        names = [word for word in (root / TEST_LIST_NAME).read_text("utf-8-sig").split() if "/" in word]
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {root / TEST_LIST_NAME}: {error}") from error
    if not names:
        raise InputError(f"{root / TEST_LIST_NAME} lists no videos")
    rows = []
    for path in (root / name for name in names):
        label, method = ("fake", "learned swap") if path.parent.name == "Celeb-synthesis" else ("real", "real")
        rows.append(Row(path, label, method, "test", f"celeb-df-{path.stem}", source="celeb-df"))
    return list(map(Video, rows))
