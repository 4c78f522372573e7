"""FaceForensics++ (Rössler et al., ICCV 2019): the official tree of videos, or the M2F2-Det authors' HDF5 files."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

import h5py

from m2f2.datasets.manifest import Row
from m2f2.datasets.sources.frames import Video
from m2f2.errors import InputError, summarize_exception


def list_ffpp(root: Path, compression: str, splits: Path | None, validation_ids: Collection[str] = ()) -> list[Video]:
    """Return the videos that the official split files list. The fake `000_003` derives from the real `000`."""
    split_by_id = _read_splits(splits or root)
    split_by_id |= {video_id: "val" for video_id in validation_ids if split_by_id.get(video_id) == "train"}
    listed = [*_list_video_files(root, compression), *_list_hdf5_videos(root, compression)]
    entries = {entry[:2]: entry for entry in listed}.values()  # a `_test_only` file repeats videos of the full one
    originals = {name: (path, key) for method, name, path, key in entries if method == "real"}
    videos = []
    for method, name, path, key in entries:
        target, is_fake = name.split("_")[0], method != "real"
        if target in split_by_id:
            pair, pair_key = originals.get(target, (None, None)) if is_fake else (None, None)
            mask = root / "manipulated_sequences" / method / "masks" / "videos" / f"{name}.mp4"
            mask_path = mask if key is None and mask.is_file() else None
            label, source = "fake" if is_fake else "real", f"ffpp-{compression}"
            videos.append(
                Video(
                    Row(path, label, method, split_by_id[target], f"ffpp-{target}", pair, mask_path, source),
                    key,
                    pair_key,
                )
            )
    if not videos:
        raise InputError(
            f"no {compression} videos under {root}; expected a directory with original_sequences or FF++_*.h5"
        )
    return videos


def _read_splits(directory: Path) -> dict[str, str]:
    train_path = next(
        (path for depth in ("", "*/", "*/*/") for path in sorted(directory.glob(f"{depth}train.json"))), None
    )
    if train_path is None:
        raise InputError(
            f"no train.json in {directory}; give the FaceForensics repository's dataset/splits as --splits"
        )
    try:
        pairs = {
            name: json.loads((train_path.parent / f"{name}.json").read_bytes()) for name in ("train", "val", "test")
        }
        return {video: name for name, id_pairs in pairs.items() for pair in id_pairs for video in pair}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read the split files in {train_path.parent}: {summarize_exception(error)}") from error


def _list_video_files(root: Path, compression: str) -> Iterator[tuple[str, str, Path, None]]:
    for path in sorted(root.glob(f"*_sequences/*/{compression}/videos/*.mp4")):
        yield "real" if path.parents[3].name == "original_sequences" else path.parents[2].name, path.stem, path, None


def _list_hdf5_videos(root: Path, compression: str) -> Iterator[tuple[str, str, Path, str]]:
    for path in sorted(root.glob(f"FF++_*_{compression}*.h5")):
        method = path.stem.split("_")[1]
        try:
            with h5py.File(path, "r") as file:
                yield from (("real" if method == "original" else method, key, path, key) for key in list(file))
        except OSError as error:
            raise InputError(f"cannot read {path}: {summarize_exception(error)}") from error
