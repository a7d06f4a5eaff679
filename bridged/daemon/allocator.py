"""Keeps the daemon, and glibc where that is the allocator, from holding on to memory that was needed for a minute."""

import ctypes
import time
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_BUSY_SECONDS = 0.01  # of CPU time between two looks
_libc = ctypes.CDLL(None)


def configure() -> None:
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_ARENA_MAX, 1)  # only the main arena is trimmed in full
        # Fixed, so that each model call reuses its buffers instead of mapping them afresh.
        _libc.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        _libc.mallopt(_M_TRIM_THRESHOLD, 16 << 20)


class Trimmer:
    """Gives back the memory that any spell of work needed, at the first look after it has ended."""

    def __init__(self, rest: Callable[[], None]) -> None:
        self._rest = rest
        self._used, self._was_busy = 0.0, False

    def look(self) -> None:
        is_busy = time.process_time() - self._used > _BUSY_SECONDS
        if self._was_busy and not is_busy:
            self._rest()
            if hasattr(_libc, "malloc_trim"):
                _libc.malloc_trim(0)
        self._used, self._was_busy = time.process_time(), is_busy
