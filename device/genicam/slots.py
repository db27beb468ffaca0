"""The shared memory through which frames cross from the child to the owner."""

import mmap
import sys
import tempfile
import weakref
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from rascan.core.errors import DeviceError
from rascan.core.frame import Pixels
from rascan.device.camera import CameraInfo
from rascan.device.genicam.messages import Share
from rascan.device.genicam.pixel_formats import FORMATS, SPARE_BYTES

MOST_PENDING = 2
"""Slots that the child may have been asked to fill."""
MOST_LENT = 3

_FOLDER = "/dev/shm" if sys.platform == "linux" else None


class Slots:
    """Room for a few frames, in a file whose name is gone once both processes have mapped it.

    A frame that needs no unpacking is not copied again: its slot is lent to it, and is not
    refilled until the last view of its pixels is gone. Beyond `MOST_LENT`, frames get copies.
    """

    def __init__(self, info: CameraInfo, share: Callable[[Share], object]) -> None:
        self._format = FORMATS[info.pixel_format]
        self._shape = (info.height_px, info.width_px)
        self._count = MOST_PENDING + MOST_LENT
        needed_bytes = self._format.bytes_for(info.height_px * info.width_px) + SPARE_BYTES
        self._slot_bytes = -(-needed_bytes // mmap.PAGESIZE) * mmap.PAGESIZE
        self._lent: weakref.WeakValueDictionary[int, Pixels] = weakref.WeakValueDictionary()
        try:
            with tempfile.NamedTemporaryFile(prefix="rascan-", dir=_FOLDER) as file:
                # Written out, because touching a sparse file on a full disk is a bus error.
                file.write(bytes(self._count * self._slot_bytes))
                file.flush()
                self._memory = mmap.mmap(file.fileno(), 0)
                share(Share(Path(file.name), self._slot_bytes))
        except OSError as error:
            raise DeviceError(f"No shared memory for the camera's frames: {error}.") from error

    def free(self, pending: Collection[int]) -> int:
        return next(n for n in range(self._count) if n not in pending and n not in self._lent)

    def pixels(self, slot: int) -> Pixels:
        # NumPy makes this array the base of every view taken from it.
        data = np.frombuffer(self._memory, np.uint8, self._slot_bytes, slot * self._slot_bytes)
        pixels = self._format.decode(data, *self._shape)
        if self._format.is_packed:
            return pixels
        if len(self._lent) >= MOST_LENT:
            return pixels.copy()
        self._lent[slot] = data
        return pixels
