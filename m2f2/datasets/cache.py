"""A process-safe disk cache of arrays, with one file for each key."""

import shutil
from collections.abc import Callable, Sequence

from safetensors.numpy import load_file, save_file

from m2f2.results import Array
from m2f2.utils.files import atomic_write
from m2f2.utils.resources import get_cache_directory

Arrays = dict[str, Array]
MIN_FREE_BYTES = 5 * 10**9  # the cache stops growing at this much free space, which checkpoints need


def load_or_compute(name: str, keys: Sequence[str], compute: Callable[[list[int]], Sequence[Arrays]]) -> list[Arrays]:
    """Return the entry for each of `keys`. `compute` is called once, with the indices of the missing keys."""
    directory = get_cache_directory(name)
    paths = [directory / key[:2] / f"{key}.safetensors" for key in keys]
    entries = {index: load_file(path) for index, path in enumerate(paths) if path.exists()}
    if missing := [index for index in range(len(keys)) if index not in entries]:
        entries |= dict(zip(missing, compute(missing), strict=True))
        if shutil.disk_usage(directory).free > MIN_FREE_BYTES:
            for index in missing:
                with atomic_write(paths[index], fsync=False) as temporary_path:
                    save_file({key: array.copy() for key, array in entries[index].items()}, temporary_path)
    return [entries[index] for index in range(len(keys))]
