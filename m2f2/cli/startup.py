"""Process-wide setup for commands: logging, the allocator, and model loading."""

import ctypes
import gc
import logging
import platform
from typing import TYPE_CHECKING

from m2f2.utils.progress import console

if TYPE_CHECKING:
    from m2f2.assistant import Assistant
    from m2f2.config.model import Quantization

_MALLOPT = {-1: 64 * 2**20, -3: 8 * 2**20, -8: 1}  # M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX in malloc.h


class _ConsoleHandler(logging.Handler):
    """Writes through the console, so that messages do not corrupt a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        console.print(self.format(record))


def configure_logging() -> None:
    logger = logging.getLogger("m2f2")
    logger.handlers, logger.propagate = [_ConsoleHandler()], False
    logger.setLevel(logging.INFO)
    for library in ("timm", "bitsandbytes", "kernels"):
        logging.getLogger(library).setLevel(logging.ERROR)


def limit_heap_fragmentation() -> None:
    """Images of varying sizes fragment glibc's per-thread arenas. Call this before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        for setting in _MALLOPT.items():
            ctypes.CDLL(None).mallopt(*setting)


def load_assistant(model: str | None, device: str | None, quantize: "Quantization | None" = None) -> "Assistant":
    """Load with garbage collection disabled, then exclude the long-lived objects from later collections."""
    gc.disable()
    try:
        from m2f2.assistant import load

        return load(model, device, quantize)
    finally:
        gc.freeze()
        gc.enable()
