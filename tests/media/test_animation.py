import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from m2f2.errors import InputError
from m2f2.media import animation
from m2f2.media.clips import ClipReader
from m2f2.media.listing import open_clip

FRAMES = [Image.new("RGB", (32, 24), (level,) * 3) for level in (0, 100, 200)]


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".avif"])
def test_frames_have_their_own_durations(tmp_path, suffix):
    FRAMES[0].save(path := tmp_path / f"a{suffix}", save_all=True, append_images=FRAMES[1:], duration=[100, 500, 200])
    clip = open_clip(path)
    times, frames = zip(*clip.iterate_frames(clip.sample_frames()), strict=True)
    assert (*times, clip.duration) == pytest.approx((0, 0.1, 0.6, 0.8))
    assert [frame.mean() for frame in frames] == pytest.approx([0, 100, 200], abs=3)


def test_pages_of_different_sizes_are_fitted_to_the_largest(tmp_path):
    FRAMES[2].save(path := tmp_path / "a.tif", save_all=True, append_images=[FRAMES[1].resize((128, 48))])
    (_, first), (_, second) = open_clip(path).iterate_frames([0, 1])
    assert first.shape == second.shape == (48, 128, 3)
    assert (first[24, 32, 0], first[24, 100, 0]) == (200, 0)


def test_animation_beyond_the_frame_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(animation, "MAX_FRAME_COUNT", 2)
    FRAMES[0].save(path := tmp_path / "a.gif", save_all=True, append_images=FRAMES[1:])
    with pytest.raises(InputError, match="animation of 3 frames"):
        open_clip(path)


class TimelineReader(ClipReader):
    def __init__(self, durations):
        self.times, self.duration = np.cumsum([0, *durations[:-1]]), sum(durations)

    def _decode_frames(self, indices):
        raise NotImplementedError


@given(st.lists(st.sampled_from([0.01, 0.04, 0.3, 5.0]), min_size=1, max_size=120))
def test_reported_gap_is_the_longest_unsampled_run(durations):
    clip = TimelineReader(durations)
    indices, longest, current = clip.sample_frames(), 0, 0
    for index, duration in enumerate(durations):
        current = 0 if index in indices else current + duration
        longest = max(longest, current)
    assert clip.measure_longest_gap(indices) == pytest.approx(longest, abs=1e-9)
    assert longest <= max(0.53, clip.duration / 240) + 1e-6
