"""`m2f2 data`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from m2f2.cli.options import Device
from m2f2.datasets.manifest import Row, read_manifests, write_manifest
from m2f2.reporting.tables import print_table
from m2f2.utils.progress import console

if TYPE_CHECKING:
    from m2f2.datasets.sources.frames import Video

app = typer.Typer(help="Turn a data set into a manifest, or check one.", no_args_is_help=True)

Root = Annotated[Path, Argument(exists=True, file_okay=False, resolve_path=True, help="The data set's directory.")]
Manifests = Annotated[list[Path], Argument(metavar="MANIFEST...")]
OutputManifest = Annotated[
    Path, Option("--out", metavar="FILE.csv", dir_okay=False, resolve_path=True, help="The manifest to write.")
]
FrameCount = Annotated[int, Option("--frames", min=1, help="The maximum number of frames from each video.")]
Stride = Annotated[int, Option(min=1, help="The distance between extracted frames.")]


@app.command("corpus")
def import_corpus(
    clones: Annotated[
        Path, Argument(exists=True, file_okay=False, help="Contains a clone OWNER+NAME of each repository.")
    ],
    manifest: OutputManifest = Path("corpus.csv"),
    local: Annotated[Path | None, Option(metavar="DIR", help="Contains ffpp/, ddvqa/ and portraits/.")] = None,
) -> None:
    """The corpus of the `compact` profile, from local clones of the repositories in data/corpus."""
    from m2f2.datasets.sources.corpus import CorpusBuilder

    _write_rows(manifest, *CorpusBuilder(clones, local, manifest).build_rows())


@app.command("reconstruct")
def reconstruct_images(
    manifests: Manifests,
    manifest: OutputManifest = Path("reconstructions.csv"),
    count: Annotated[int, Option(min=1, help="The number of real training pictures to reconstruct.")] = 3200,
    weight: Annotated[float, Option(min=0.001, help="The total sampling weight of the new rows.")] = 45,
    device: Device = None,
) -> None:
    """Fakes made by passing real pictures through Stable Diffusion's autoencoder."""
    from m2f2.datasets.sources.reconstruction import reconstruct_rows
    from m2f2.utils.devices import select_device

    rows = reconstruct_rows(
        read_manifests(manifests), manifest.with_suffix(".images"), count, weight, select_device(device)
    )
    _write_rows(manifest, rows, [])


@app.command("ddvqa")
def import_ddvqa(root: Root, manifest: OutputManifest = Path("ddvqa.csv")) -> None:
    """DD-VQA's annotations and face crops."""
    from m2f2.datasets.sources.ddvqa import prepare_ddvqa

    _write_rows(manifest, prepare_ddvqa(root, manifest), [])


@app.command("ffpp")
def import_ffpp(
    root: Root,
    manifest: OutputManifest = Path("ffpp.csv"),
    compression: Literal["raw", "c23", "c40"] = "c23",
    splits: Annotated[Path | None, Option(metavar="DIR", help="Contains train.json, val.json and test.json.")] = None,
    val_ids: Annotated[Path | None, Option(exists=True, dir_okay=False, help="Training videos to move to val.")] = None,
    frame_count: FrameCount = 32,
    stride: Stride = 15,
) -> None:
    """FaceForensics++: the official tree, or FF++_<method>_<compression>.h5 files."""
    from m2f2.datasets.sources.ffpp import list_ffpp

    videos = list_ffpp(root, compression, splits, val_ids.read_text("utf-8-sig").split() if val_ids else ())
    _write_rows(manifest, *_extract_frames(videos, manifest, frame_count, stride))


@app.command("celeb-df")
def import_celeb_df(
    root: Root, manifest: OutputManifest = Path("celeb-df.csv"), frame_count: FrameCount = 32, stride: Stride = 15
) -> None:
    """Celeb-DF's official test videos."""
    from m2f2.datasets.sources.celeb_df import list_celeb_df

    _write_rows(manifest, *_extract_frames(list_celeb_df(root), manifest, frame_count, stride))


@app.command("dfdc")
def import_dfdc(
    root: Root, manifest: OutputManifest = Path("dfdc.csv"), frame_count: FrameCount = 32, stride: Stride = 15
) -> None:
    """DFDC: training parts with metadata.json, or the test set with labels.csv."""
    from m2f2.datasets.sources.dfdc import list_dfdc

    _write_rows(manifest, *_extract_frames(list_dfdc(root), manifest, frame_count, stride))


@app.command("hifi-ifdl")
def import_hifi_ifdl(root: Root, manifest: OutputManifest = Path("hifi-ifdl.csv")) -> None:
    """HiFi-IFDL's whole pictures, with their methods and masks."""
    from m2f2.datasets.sources.hifi_ifdl import list_hifi_ifdl

    _write_rows(manifest, list_hifi_ifdl(root), [])


@app.command("folder")
def import_directory(
    root: Root,
    manifest: OutputManifest = Path("manifest.csv"),
    val_fraction: Annotated[
        float, Option("--val-share", min=0, max=1, help="The fraction of groups for validation.")
    ] = 0.2,
    group_by: Annotated[
        str | None, Option(metavar="REGEX", help="The part of a file name that identifies the person.")
    ] = None,
    scenes: Annotated[bool, Option("--scenes", help="The photos are whole pictures, not faces.")] = False,
    frame_count: FrameCount = 32,
    stride: Stride = 15,
) -> None:
    """Directories named real and fake, of photos or clips, and optionally masks."""
    from m2f2.datasets.sources.directory import list_directory
    from m2f2.datasets.sources.frames import Video
    from m2f2.media.listing import is_video

    rows = list_directory(root, val_fraction, group_by)
    photo_rows = [replace(row, kind="scene") if scenes else row for row in rows if not is_video(row.path)]
    videos = [Video(row) for row in rows if is_video(row.path)]
    frame_rows, problems = _extract_frames(videos, manifest, frame_count, stride)
    _write_rows(manifest, photo_rows + frame_rows, problems)


@app.command("check")
def check_manifests(manifests: Manifests) -> None:
    """Count the rows, and report unreadable files, duplicates, split leaks and label leaks."""
    from m2f2.datasets.check import check_rows

    rows = read_manifests(manifests)
    problems, notes = check_rows(rows)
    _print_counts(rows)
    print(*(f"note: {note}" for note in notes), *(f"problem: {problem}" for problem in problems), sep="\n")
    print(f"{len(rows)} rows, {len(problems)} problems")
    raise typer.Exit(int(bool(problems)))


def _extract_frames(
    videos: list["Video"], manifest: Path, frame_count: int, stride: int
) -> tuple[list[Row], list[str]]:
    from m2f2.datasets.sources.frames import FrameSampling, extract_faces

    return extract_faces(videos, manifest.with_suffix(".frames"), FrameSampling(frame_count, stride))


def _write_rows(manifest: Path, rows: list[Row], problems: list[str]) -> None:
    if rows:
        write_manifest(manifest, rows)
        _print_counts(rows)
        print(f"Wrote {len(rows)} rows to {manifest}")
    for problem in problems:
        console.print(f"error: {problem}")
    raise typer.Exit(int(bool(problems)))


def _print_counts(rows: list[Row]) -> None:
    counts: dict[str, dict[str, int]] = {}
    for row in sorted(rows, key=lambda row: (row.source, row.method)):
        counts.setdefault(f"{row.source} / {row.method}", dict.fromkeys(("train", "val", "test"), 0))[row.split] += 1
    print_table("source / method", counts)
