"""Identify photos and clips, by file extension or by content."""

from pathlib import Path

from m2f2.errors import InputError
from m2f2.media import images, video
from m2f2.media.animation import AnimationReader, is_animation
from m2f2.media.clips import ClipReader
from m2f2.utils.files import list_files


def is_video(path: Path) -> bool:
    return path.suffix.lower() in video.SUFFIXES


def is_media(path: Path) -> bool:
    return path.suffix.lower() in images.SUFFIXES or is_video(path)


def list_media_files(directory: Path) -> list[Path]:
    """Select by case-insensitive file extension."""
    return list(filter(is_media, list_files(directory)))


def has_media_content(path: Path) -> bool:
    """Return whether the header of `path` is a photo's or a video's, whatever its name."""
    for open_file in (images.open_image, video.open_video) if path.is_file() else ():
        try:
            with open_file(path):
                return True
        except InputError:
            continue
    return False


def is_still_image(path: Path) -> bool:
    try:
        with images.open_image(path) as image:
            return not is_animation(image)
    except InputError:
        return False


def open_clip(path: Path) -> ClipReader:
    try:
        return AnimationReader(path)
    except images.NotAnImageError:
        return video.VideoReader(path)
