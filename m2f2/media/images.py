"""Decode a photo into upright 8-bit sRGB pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from pillow_heif import register_heif_opener

from m2f2.errors import InputError, summarize_exception
from m2f2.media.color import convert_nclx_to_srgb
from m2f2.media.geometry import downscale_image
from m2f2.results import Array, Pixels

register_heif_opener()

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in (*FORMATS, "MPO")}
THUMBNAIL_SIZE = 512
MAX_PIXELS = 120_000_000
MAX_BYTES = 500_000_000
_TOO_LARGE_MESSAGE = f"more than {MAX_PIXELS // 10**6} megapixels; scale the picture down or crop it"
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# MAX_PIXELS, which exceeds Pillow's warning threshold, is checked before decoding.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class NotAnImageError(InputError):
    """The file is in none of FORMATS. It may be a video."""


def get_file_size(path: Path) -> int:
    if not path.is_file():
        raise InputError("not a regular file" if path.exists() else "no such file; check the path")
    if (size := path.stat().st_size) == 0:
        raise InputError("the file is empty; save or download it again")
    return size


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(_TOO_LARGE_MESSAGE)


@contextmanager
def translate_decoding_errors(format_name: str | None = None) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise NotAnImageError(f"not a readable photo; use one of {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE_MESSAGE) from error
    except PermissionError as error:
        raise InputError("permission denied; make the file readable") from error
    except Exception as error:  # Pillow's plugins raise many exception types for a malformed file
        condition = "truncated" if "truncated" in str(error).lower() else "truncated or damaged"
        cause = summarize_exception(error)
        raise InputError(f"{condition} {format_name or 'image'}: {cause}; get a whole copy of the file") from error


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open `path` without decoding it. The format is detected from the content."""
    with translate_decoding_errors():
        size, image = get_file_size(path), Image.open(path, formats=FORMATS)
    with image:
        if size > MAX_BYTES:
            raise InputError(f"a photo of more than {MAX_BYTES // 10**6} MB; save it as JPEG or PNG")
        yield image


def read_image(path: Path, min_size: int | None = None) -> Pixels:
    """Decode the first frame. A JPEG may be decoded at a reduced scale whose sides are at least `min_size`."""
    with open_image(path) as image:
        if min_size and image.format == "JPEG":  # HEIF's draft is its embedded thumbnail, which may differ
            image.draft(None, (min_size, min_size))
        return to_pixels(image, close_input=True)


def to_pixels(image: Image.Image | Array, close_input: bool = False) -> Pixels:
    """Apply the EXIF orientation and the color profile, scale to 8 bits, and composite alpha over white.

    `close_input` allows the pixels of `image` to be modified or freed, which lowers the peak memory.
    """
    if isinstance(image, np.ndarray):
        image = _from_array(image)
    check_pixel_count(*image.size)
    with translate_decoding_errors(image.format):
        image.load()  # for a TIFF, this applies the orientation and removes its tag
        source, info = image, image.info
        # ImageOps.exif_transpose rewrites the EXIF block, which fails if any tag has the wrong type.
        if (transpose := _TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            image = image.transpose(transpose)
            if close_input:
                source.close()
        if image.mode.startswith(("I", "F")):
            image = _scale_to_8_bits(image)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
        if info.get("icc_profile") and image.mode in ("RGB", "CMYK"):
            image = _convert_icc_to_srgb(image, info["icc_profile"], in_place=close_input or image is not source)
        pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        nclx = info.get("nclx_profile")
        return convert_nclx_to_srgb(pixels, nclx) if nclx and not info.get("icc_profile") else pixels


def _from_array(array: Array) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or array.size == 0:
        raise InputError(f"cannot use a {array.dtype} array of shape {array.shape}; give uint8, height x width x RGB")
    return Image.fromarray(array)


def _scale_to_8_bits(image: Image.Image) -> Image.Image:
    """Integer samples have 16 bits. Float samples span the smallest of 0..1, 0..255 and 0..65535 that holds them."""
    values = np.asarray(image)
    if image.mode != "F":
        return Image.fromarray((values.clip(0, 65535) >> 8).astype(np.uint8))
    values = np.nan_to_num(values)
    white = next((limit for limit in (1, 255) if values.max() <= 2 * limit), 65535)
    return Image.fromarray((values.clip(0, white) * (255 / white)).round().astype(np.uint8))


def _convert_icc_to_srgb(image: Image.Image, profile: bytes, in_place: bool) -> Image.Image:
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return image
        target, in_place = ImageCms.createProfile("sRGB"), in_place and image.mode == "RGB"
        return ImageCms.profileToProfile(image, source, target, outputMode="RGB", inPlace=in_place) or image
    except ImageCms.PyCMSError:
        return image  # image viewers also ignore an invalid profile


def create_thumbnail(image: Pixels) -> Pixels:
    """Return a read-only copy of at most THUMBNAIL_SIZE pixels."""
    thumbnail = downscale_image(image, THUMBNAIL_SIZE).copy()
    thumbnail.setflags(write=False)
    return thumbnail
