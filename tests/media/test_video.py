from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from helpers import make_face_image, write_clip

from m2f2.errors import InputError
from m2f2.media import clips
from m2f2.media.color import convert_frame_to_srgb
from m2f2.media.video import VideoReader

RAMP = [np.full((32, 48, 3), 2 * index, np.uint8) for index in range(120)]


def read_sampled_frames(path):
    clip = VideoReader(path)
    return list(clip.iterate_frames(clip.sample_frames()))


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".ts", ".flv"])
def test_frames_are_sampled_uniformly(suffix, tmp_path):
    path = write_clip(tmp_path / f"a{suffix}", RAMP)
    frames = read_sampled_frames(path)
    assert VideoReader(path).duration == pytest.approx(12, abs=0.25)
    assert len(frames) == 24
    assert frames[0][0] < 0.5
    assert frames[-1][0] > 11.5
    assert [image.mean() for _, image in frames] == pytest.approx([20 * time for time, _ in frames], abs=3)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("fragmented.mp4", {"movflags": "frag_keyframe+empty_moov"}), ("a.ts", {}), ("a.mkv", {})],
)
def test_seeking_in_open_gops_returns_the_requested_frame(name, options, tmp_path):
    encoder_options = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
    clip = VideoReader(write_clip(tmp_path / name, RAMP, options=options, encoder_options=encoder_options))
    expected = [image.mean() for _, image in clip.iterate_frames(range(120))]
    assert expected == pytest.approx([2 * index for index in range(120)], abs=1.9)
    for index in range(20, 40):
        assert next(clip.iterate_frames([index]))[1].mean() == expected[index]


def test_variable_frame_rate_is_sampled_by_time(tmp_path):
    times = [Fraction(index, 25) for index in range(100)] + list(range(4, 12))
    frames = read_sampled_frames(write_clip(tmp_path / "a.mp4", RAMP[:108], rate=25, times=times))
    assert [time for time, _ in frames if time >= 4] == list(range(4, 12))


def test_large_first_timestamp_is_not_a_duration(tmp_path):
    path = write_clip(tmp_path / "a.mkv", RAMP[:30], times=[20_000 + Fraction(index, 10) for index in range(30)])
    assert VideoReader(path).duration == pytest.approx(3)


def test_recording_without_a_declared_duration(tmp_path):
    assert VideoReader(write_clip(tmp_path / "live.webm", RAMP, options={"live": "1"})).duration == pytest.approx(12)


@pytest.mark.parametrize(
    ("store", "rotation", "hflip"),
    [(np.rot90, -90, False), (lambda image: np.rot90(image, 2), 180, False), (np.fliplr, 0, True)],
)
def test_display_matrix_is_applied(store, rotation, hflip, tmp_path):
    upright = make_face_image()[:, :128]
    ((_, image),) = read_sampled_frames(
        write_clip(tmp_path / "a.mp4", [store(upright)], rotation=rotation, hflip=hflip)
    )
    assert np.abs(image.astype(int) - upright).mean() < 6


def test_default_stream_is_read_and_the_others_are_counted(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("libx264", 10, width=48, height=32) for _ in range(2)]
        streams[0].disposition, streams[1].disposition = Disposition(0), Disposition.default
        for stream, image in zip(streams, (RAMP[10], RAMP[100]), strict=True):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")) + stream.encode())
    assert read_sampled_frames(tmp_path / "a.mkv")[0][1].mean() == pytest.approx(200, abs=3)
    assert VideoReader(tmp_path / "a.mkv").ignored_stream_count == 1


def test_frames_after_a_resolution_change_keep_the_first_size(tmp_path):
    large = write_clip(tmp_path / "large.ts", [np.full((64, 96, 3), 50, np.uint8)] * 4)
    small = write_clip(tmp_path / "small.ts", [RAMP[100]] * 4, times=[Fraction(index, 10) for index in range(10, 14)])
    (tmp_path / "a.ts").write_bytes(large.read_bytes() + small.read_bytes())
    frames = [image for _, image in read_sampled_frames(tmp_path / "a.ts")]
    assert {image.shape for image in frames} == {(64, 96, 3)}
    assert frames[-1][32, 80, 0] == pytest.approx(200, abs=3)


@pytest.mark.parametrize(("transfer", "code_value"), [(16, 148), (18, 191)], ids=["PQ", "HLG"])
def test_hdr_reference_white_becomes_bright(transfer, code_value):
    """ITU-R BT.2408 puts diffuse white at 58% of the PQ signal and at 75% of the HLG signal."""
    frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), code_value, np.uint8), format="rgb24")
    frame.color_primaries, frame.color_trc = 9, transfer
    assert convert_frame_to_srgb(frame).mean() > 220


@pytest.mark.parametrize("name", ["a.mp4", "faststart.mp4", "a.mkv"])
def test_truncated_clip_is_an_error(name, tmp_path):
    options = {"movflags": "faststart"} if "faststart" in name else {}
    path = write_clip(tmp_path / name, [make_face_image(index) for index in range(60)], options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        VideoReader(path)


def test_playlist_cannot_open_another_file(tmp_path):
    write_clip(tmp_path / "other.mp4", RAMP)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a photo or clip"):
        VideoReader(tmp_path / "a.mp4")


def test_clip_beyond_the_duration_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MAX_SECONDS", 5)
    with pytest.raises(InputError, match="longer than"):
        VideoReader(write_clip(tmp_path / "a.mp4", RAMP))
