import struct
import zlib

import numpy as np
import pytest
from helpers import PORTRAIT, read_pixels
from PIL import Image, ImageCms

from m2f2.errors import InputError
from m2f2.media.images import read_image, to_pixels

CLEAN = read_pixels()[:200, 100:340]


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF"])
def test_format_is_detected_from_the_content(format_name, tmp_path):
    Image.fromarray(CLEAN).save(
        path := tmp_path / "фото 写真.TXT", format_name, **({} if format_name == "TIFF" else {"quality": 95})
    )
    assert np.abs(read_image(path).astype(int) - CLEAN).mean() < 5


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(2, np.fliplr(CLEAN)), (6, np.rot90(CLEAN)), (8, np.rot90(CLEAN, -1))]
)
def test_exif_orientation_is_applied(suffix, orientation, stored, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(path := tmp_path / f"turned{suffix}", exif=exif, lossless=True)
    assert np.array_equal(read_image(path), CLEAN)


def test_reduced_jpeg_decoding_applies_the_orientation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(CLEAN)).resize((800, 960)).save(path := tmp_path / "large.jpg", exif=exif, quality=95)
    assert np.abs(read_image(path, 200).astype(int) - CLEAN).mean() < 5


def test_icc_profile_is_applied_without_modifying_the_input(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    profile = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    exif, stored = Image.Exif(), np.rot90(CLEAN[..., ::-1])
    exif[0x0112] = 6
    Image.fromarray(stored).save(path := tmp_path / "phone.png", exif=exif, icc_profile=profile)
    with Image.open(path) as caller_image:
        for decoded in (read_image(path), to_pixels(caller_image)):
            assert np.abs(decoded.astype(int) - CLEAN).max() <= 1
        assert np.array_equal(caller_image, stored)


def test_cmyk_gray_16_bit_and_alpha(tmp_path):
    gray = np.asarray(Image.fromarray(CLEAN).convert("L"))
    for name, image, expected in (
        ("cmyk.tif", Image.fromarray(CLEAN).convert("CMYK"), CLEAN),
        ("alpha.png", Image.fromarray(CLEAN).convert("RGBA"), CLEAN),
        ("grey.png", Image.fromarray(gray), np.dstack([gray] * 3)),
        ("deep.png", Image.fromarray(gray.astype(np.uint16) * 257), np.dstack([gray] * 3)),
        ("clear.png", Image.new("RGBA", (2, 2)), np.full((2, 2, 3), 255)),
    ):
        image.save(tmp_path / name)
        assert np.array_equal(read_image(tmp_path / name), expected), name


def make_png_header(size):
    def make_chunk(format_name, content):
        return (
            struct.pack(">I", len(content))
            + format_name
            + content
            + struct.pack(">I", zlib.crc32(format_name + content))
        )

    return (
        b"\x89PNG\r\n\x1a\n"
        + make_chunk(b"IHDR", struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0))
        + make_chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (PORTRAIT.read_bytes()[:9000], "truncated JPEG"),
        (b"<html>", "not a readable photo"),
        (make_png_header(12_000), "120 megapixels"),
        (make_png_header(90_000), "120 megapixels"),
    ],
    ids=["empty", "truncated", "mislabelled", "large", "vast"],
)
def test_invalid_file_names_the_cause(content, message, tmp_path):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / "a.jpg")


def test_float_array_is_rejected():
    with pytest.raises(InputError, match="uint8"):
        to_pixels(CLEAN / 255)


@pytest.mark.parametrize("white", [1, 255, 65535])
def test_float_tiff_is_scaled_by_its_range(tmp_path, white):
    Image.fromarray(np.array([[0, 0.2, 1]], np.float32) * white).save(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif")[0, :, 0].tolist() == [0, 51, 255]


def test_orientation_is_applied_despite_a_tag_of_the_wrong_type(tmp_path):
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    Image.fromarray(np.rot90(CLEAN)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert np.abs(read_image(tmp_path / "a.jpg").astype(int) - CLEAN).mean() < 5


def test_heic_with_nclx_display_p3_is_converted(tmp_path):
    """sRGB (200, 50, 50) is (185, 63, 57) in Display P3."""
    options = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "quality": 95}
    Image.new("RGB", (64, 64), (185, 63, 57)).save(tmp_path / "a.heic", save_nclx_profile=True, **options)
    assert read_image(tmp_path / "a.heic")[32, 32].tolist() == pytest.approx([200, 50, 50], abs=6)
