"""The interface that videos and animations share, and the selection of frames by time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from m2f2.errors import InputError
from m2f2.media.geometry import resize_with_padding
from m2f2.results import Array, Pixels

MAX_SECONDS = 4 * 3600
SAMPLES_PER_SECOND, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT = 2, 16, 240


def check_duration(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(f"longer than {MAX_SECONDS // 3600} hours; cut out the part of interest")


class ClipReader(ABC):
    path: Path
    times: Array  # the start of each frame in seconds, ascending from 0
    duration: float
    size: tuple[int, int] | None = None  # width and height of every returned frame; set by the first one
    has_independent_frames = False  # True for the pages of a document
    has_audio = False
    ignored_stream_count = 0

    @abstractmethod
    def _decode_frames(self, indices: Sequence[int]) -> Iterator[Pixels]:
        """Yield upright frames. `indices` is strictly ascending."""

    def iterate_frames(self, indices: Sequence[int]) -> Iterator[tuple[float, Pixels]]:
        """Yield (seconds, pixels) for the strictly ascending `indices`."""
        for index, pixels in zip(indices, self._decode_frames(indices), strict=True):
            self.size = self.size or (pixels.shape[1], pixels.shape[0])
            yield float(self.times[index]), resize_with_padding(pixels, *self.size)

    def find_frames(self, times: Array) -> list[int]:
        """Return the distinct indices of the frames that are displayed at `times`."""
        return np.unique((np.searchsorted(self.times, times + 1e-6, side="right") - 1).clip(0)).tolist()

    def sample_frames(self) -> list[int]:
        """Return frame indices that are uniform in time."""
        count = int(np.clip(self.duration * SAMPLES_PER_SECOND, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT))
        if len(self.times) <= count:
            return list(range(len(self.times)))
        return self.find_frames((np.arange(count) + 0.5) * self.duration / count)

    def measure_longest_gap(self, indices: Sequence[int]) -> float:
        """Return the duration of the longest run of frames that are not in `indices`."""
        boundaries = np.r_[self.times, self.duration]
        return float(
            (boundaries[[*indices, len(self.times)]] - boundaries[[0, *(index + 1 for index in indices)]]).max()
        )
