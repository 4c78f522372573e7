"""Extract face images from videos, in parallel. Completed videos are skipped."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from m2f2.datasets.manifest import Row
from m2f2.errors import InputError
from m2f2.media.faces import detect_faces
from m2f2.media.video import VideoReader
from m2f2.results import Pixels
from m2f2.utils.files import atomic_write, compute_digest, write_json
from m2f2.utils.parallel import map_batches
from m2f2.utils.progress import track_progress

MASK_NOISE_LEVEL = 24  # FaceForensics++ mask videos are gray and lossy: any brighter pixel is forged
BOX_MARGIN = 0.3  # of the face's box, on each side


@dataclass(frozen=True)
class Video:
    row: Row  # its `path`, `pair` and `mask` are videos
    key: str | None = None  # within an HDF5 file, whose frames are face crops already
    pair_key: str | None = None


@dataclass(frozen=True)
class FrameSampling:
    """Selects the same frame indices in every video, so that a fake's frames align with its original's."""

    max_frame_count: int = 32
    stride: int = 15

    def select_indices(self, frame_count: int) -> range:
        return range(0, frame_count, self.stride)[: self.max_frame_count]


def extract_faces(
    videos: Sequence[Video], output_directory: Path, sampling: FrameSampling
) -> tuple[list[Row], list[str]]:
    """Return a row for each face image, and a message for each video that failed or has no face."""

    def get_video_directory(path: Path, key: str | None) -> Path:
        return output_directory / f"{key or path.stem}-{compute_digest(str(path), str(key), repr(sampling))[:10]}"

    def process_batch(batch: list[Video]) -> list[list[int] | str]:
        (video,) = batch
        try:
            return [
                _extract_video(video, get_video_directory(video.row.path, video.key), sampling) or "no face was found"
            ]
        except (InputError, OSError) as error:
            return [str(error)]

    results = list(track_progress(map_batches(process_batch, videos, 1), "Extracting faces", len(videos)))
    rows, problems = [], []
    for video, result in zip(videos, results, strict=True):
        row = video.row
        if isinstance(result, str):
            problems.append(f"{row.path} {video.key or ''}".strip() + f": {result}")
            continue
        for index in result:
            path = get_video_directory(row.path, video.key) / f"{index}.png"
            pair = row.pair and get_video_directory(row.pair, video.pair_key) / path.name
            pair, mask = (p if p and p.exists() else None for p in (pair, path.with_suffix(".mask.png")))
            rows.append(replace(row, path=path, pair=pair, mask=mask))
    return rows, problems


def _extract_video(video: Video, directory: Path, sampling: FrameSampling) -> list[int]:
    index_path = directory / "frames.json"
    if not index_path.exists():
        indices = []
        for index, image, mask in (_iterate_hdf5_frames if video.key else _iterate_video_frames)(video, sampling):
            for suffix, pixels in ((".png", image), (".mask.png", mask)):
                if pixels is not None:
                    with atomic_write(directory / f"{index}{suffix}", fsync=False) as temporary_path:
                        Image.fromarray(pixels).save(temporary_path, compress_level=1)
            indices.append(index)
        write_json(index_path, indices)
    return list(json.loads(index_path.read_bytes()))


def _iterate_hdf5_frames(video: Video, sampling: FrameSampling) -> Iterator[tuple[int, Pixels, Pixels | None]]:
    with h5py.File(video.row.path, "r") as file:
        dataset = file[video.key]
        if getattr(dataset, "dtype", None) != np.uint8 or dataset.shape[3:] != (3,):
            raise InputError("expected uint8 frames x height x width x RGB")
        for index in sampling.select_indices(len(dataset)):
            yield index, dataset[index], None


def _iterate_video_frames(video: Video, sampling: FrameSampling) -> Iterator[tuple[int, Pixels, Pixels | None]]:
    reader, mask_reader = VideoReader(video.row.path), VideoReader(video.row.mask) if video.row.mask else None
    indices = sampling.select_indices(min(len(reader.times), len((mask_reader or reader).times)))
    masks = mask_reader.iterate_frames(indices) if mask_reader else None
    for index, (_, frame) in zip(indices, reader.iterate_frames(indices), strict=False):
        mask = next(masks)[1] if masks else None
        if mask is not None and mask.shape != frame.shape:
            raise InputError(f"its mask video {video.row.mask} is of another size")
        if faces := detect_faces(frame):
            left, top, right, bottom = faces[0].box
            margin = round(BOX_MARGIN * max(right - left, bottom - top))
            window = np.s_[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin]
            yield (
                index,
                frame[window],
                None if mask is None else 255 * (mask[window] > MASK_NOISE_LEVEL).astype(np.uint8),
            )
