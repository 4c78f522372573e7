"""Read animated GIF, PNG, WebP and AVIF files, and multi-page TIFF files, as clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from m2f2.errors import InputError
from m2f2.media.clips import ClipReader, check_duration
from m2f2.media.images import check_pixel_count, open_image, to_pixels, translate_decoding_errors
from m2f2.results import Pixels

MAX_FRAME_COUNT = 20_000
MAX_TOTAL_PIXELS = 5 * 10**9
_DEFAULT_FRAME_MILLISECONDS = 100  # what browsers use for a frame without a duration


def count_frames(image: Image.Image) -> int:
    with translate_decoding_errors(image.format):
        return int(getattr(image, "n_frames", 1))


def is_animation(image: Image.Image) -> bool:
    """The additional images of an MPO or HEIF file are previews, depth maps or alternative shots, not frames."""
    return image.format not in ("MPO", "HEIF") and count_frames(image) > 1


class AnimationReader(ClipReader):
    """A page of a TIFF file counts as one second."""

    def __init__(self, path: Path):
        self.path, durations, sizes = path, [], []
        with open_image(path) as image, translate_decoding_errors(image.format):
            self.has_independent_frames, frame_count = image.format == "TIFF", count_frames(image)
            if frame_count > MAX_FRAME_COUNT or frame_count * image.width * image.height > MAX_TOTAL_PIXELS:
                limits = f"{MAX_FRAME_COUNT} frames and {MAX_TOTAL_PIXELS // 10**9} gigapixels in total"
                raise InputError(f"an animation of {frame_count} frames of {image.size}; the limits are {limits}")
            for index in range(frame_count):
                image.seek(index)
                check_pixel_count(*image.size)
                image.load()  # WebP and AVIF report a frame's duration only after decoding it
                sizes.append(image.size)
                milliseconds = 1000 if self.has_independent_frames else image.info.get("duration")
                durations.append((milliseconds or _DEFAULT_FRAME_MILLISECONDS) / 1000)
        if self.has_independent_frames:
            self.size = max(sizes, key=lambda size: size[0] * size[1])
        self.times, self.duration = np.cumsum([0, *durations[:-1]]), sum(durations)
        check_duration(self.duration)

    def _decode_frames(self, indices: Sequence[int]) -> Iterator[Pixels]:
        with open_image(self.path) as image:
            for index in indices:
                with translate_decoding_errors(image.format):
                    image.seek(index)
                yield to_pixels(image)
