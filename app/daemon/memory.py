"""Keeping an idle daemon small. glibc would let each thread keep what it once needed for frames."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
