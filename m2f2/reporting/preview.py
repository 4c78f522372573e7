"""Downscaled copies of a file's pictures, which outlive the file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from m2f2.media.geometry import downscale_image
from m2f2.media.images import read_image
from m2f2.media.listing import open_clip
from m2f2.reporting.overlays import encode_data_url
from m2f2.results import Report

PREVIEW_SIZE, TIMELINE_FRAME_SIZE = 1400, 560


@dataclass(frozen=True)
class Preview:
    frames: dict[float, str]  # data URLs by time; a photo has the time 0
    main_time: float  # of the frame with the gravest finding

    def find_nearest_time(self, time: float) -> float:
        return min(self.frames, key=lambda frame_time: abs(frame_time - time))


def load_preview(path: Path, report: Report, include_timeline: bool = False) -> Preview:
    if report.kind == "image":
        return Preview({0.0: encode_data_url(downscale_image(read_image(path, PREVIEW_SIZE), PREVIEW_SIZE))}, 0.0)
    tracks = [face.track for face in sorted(report.faces, key=lambda face: -face.p_fake) if face.track]
    key_times = [track.suspects[0][0] for track in tracks]
    if report.scene and report.scene.time is not None:
        key_times.insert(0 if report.scene.verdict == "fake" else len(key_times), report.scene.time)
    main_time = key_times[0] if key_times else 0.0
    times = [main_time, *([*key_times, *(time for t in tracks for time, _ in t.timeline)] if include_timeline else [])]
    clip = open_clip(path)
    clip.size = (report.width, report.height)
    frames = {
        time: encode_data_url(downscale_image(pixels, PREVIEW_SIZE if time == main_time else TIMELINE_FRAME_SIZE))
        for time, pixels in clip.iterate_frames(clip.find_frames(np.array(times)))
    }
    return Preview(frames, main_time)
