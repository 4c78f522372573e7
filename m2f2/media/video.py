"""Read a video file as a clip."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from m2f2.errors import InputError
from m2f2.media.clips import ClipReader, check_duration
from m2f2.media.color import convert_frame_to_srgb
from m2f2.media.images import FORMATS, check_pixel_count, get_file_size
from m2f2.results import Pixels

SUFFIXES = {f".{name}" for name in "mp4 m4v mov 3gp 3g2 webm mkv avi mts m2ts mpg mpeg flv wmv ogv".split()}  # noqa: SIM905
MAX_BYTES = 20 * 10**9
_CONTAINER_NAMES = "MP4, MOV, 3GP, WebM, MKV, AVI, TS, MPG, FLV, WMV or OGV"
# With these allowlists, a playlist or an external reference in the file cannot open another file or URL.
_CONTAINER_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg",
    "protocol_whitelist": "none",
    "fflags": "+genpts",
}
_DAMAGED_MESSAGE = "truncated or damaged clip; get a whole copy of the file"


def _list_video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the streams that are not cover art, the default one first."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    return sorted(streams, key=lambda stream: not stream.disposition & Disposition.default)


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=_CONTAINER_OPTIONS) as container,
        ):
            streams = _list_video_streams(container)
            if not streams or streams[0].cctx is None:
                raise InputError("the file holds no picture that can be decoded; give a photo or a video clip")
            yield container, streams[0]
    except (av.FFmpegError, OSError) as error:
        formats = f"{', '.join(FORMATS)}, {_CONTAINER_NAMES}"
        raise InputError(f"not a photo or clip, or a truncated one; give a whole {formats} file") from error


class VideoReader(ClipReader):
    def __init__(self, path: Path):
        self.path = path
        if get_file_size(path) > MAX_BYTES:
            raise InputError(f"more than {MAX_BYTES // 10**9} GB; cut out the part of interest")
        with open_video(path) as (container, stream):
            check_pixel_count(stream.cctx.width, stream.cctx.height)
            assert stream.time_base is not None
            self.metadata = {**stream.metadata, **container.metadata}
            self.has_audio, self.ignored_stream_count = (
                bool(container.streams.audio),
                len(_list_video_streams(container)) - 1,
            )
            time_base, start = float(stream.time_base), (container.start_time or 0) / av.time_base
            declared_duration = (container.duration or 0) / av.time_base
            if "matroska" in container.format.name and declared_duration > start:
                declared_duration -= start  # Matroska declares the end time
            check_duration(declared_duration)
            # Demuxing does not decode, and also measures a browser recording, whose header has no duration.
            timestamps, keyframes, end = [], [], start
            for packet in container.demux():
                if packet.pts is None or packet.is_discard:
                    continue
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is stream:
                    # MPEG-TS also flags the packet at a splice point, and is designed to decode past errors.
                    if packet.is_corrupt and container.format.name != "mpegts":
                        raise InputError(_DAMAGED_MESSAGE)
                    timestamps.append(packet.pts)
                    keyframes += [packet.pts] if packet.is_keyframe else []
                    check_duration((packet.pts - timestamps[0]) * time_base)
        if not timestamps or end - start < 0.95 * declared_duration - 0.5:
            extent = f"{end - start:.1f} of {declared_duration:.1f} seconds"
            raise InputError(f"truncated clip: it ends after {extent}; get a whole copy of it")
        self._keyframes, self._timestamps = sorted(keyframes), np.unique(timestamps)
        if keyframes:  # a stream that was cut may begin with frames that cannot be decoded
            self._timestamps = self._timestamps[self._timestamps >= self._keyframes[0]]
        self.times = (self._timestamps - self._timestamps[0]) * time_base
        self.duration = float(2 * self.times[-1] - self.times[-2]) if len(self.times) > 1 else 0.0

    def _decode_frames(self, indices: Sequence[int]) -> Iterator[Pixels]:
        with open_video(self.path) as (container, stream):
            stream.cctx.thread_type = "AUTO"
            frames, position = container.decode(stream), int(self._timestamps[0])
            for target in self._timestamps[list(indices)].tolist():
                keyframe_index = bisect_right(self._keyframes, target) - 1
                if keyframe_index >= bisect_right(self._keyframes, position):
                    # Demuxers seek by decoding time or inexactly, and may land after `target`. Then seek further back.
                    for earlier_index in (keyframe_index, keyframe_index - 1, keyframe_index - 4, -1):
                        container.seek(self._keyframes[earlier_index] if earlier_index > 0 else 0, stream=stream)
                        frames = container.decode(stream)
                        if (frame := _decode_until(frames, target)) and frame.pts == target:
                            break
                else:
                    frame = _decode_until(frames, target)
                if frame is None:
                    raise InputError(_DAMAGED_MESSAGE)
                position, width = target, round(frame.width * (stream.sample_aspect_ratio or 1))
                check_pixel_count(max(width, frame.width), frame.height)
                yield _apply_display_matrix(convert_frame_to_srgb(frame, width), frame)


def _decode_until(frames: Iterator[av.VideoFrame], timestamp: int) -> av.VideoFrame | None:
    return next((frame for frame in frames if frame.pts is not None and frame.pts >= timestamp), None)


def _apply_display_matrix(pixels: Pixels, frame: av.VideoFrame) -> Pixels:
    """The matrix [[a, b], [c, d]] maps the stored pixel (x, y) to the displayed pixel (a x + c y, b x + d y)."""
    if (side_data := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (a, b), (c, d) = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)[:2, :2].tolist()
        pixels, x_factor, y_factor = (pixels, a, d) if abs(a) >= abs(b) else (pixels.swapaxes(0, 1), c, b)
        pixels = pixels[:: -1 if y_factor < 0 else 1, :: -1 if x_factor < 0 else 1]
    return np.ascontiguousarray(pixels)
