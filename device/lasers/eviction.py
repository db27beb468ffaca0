"""Finding the guard of a port from any other process, in order to end it.

Only a process that is gone is sure never to send the `on` that it was about to send. The guard is
known by something that only a living guard can hold, so no other program is ever ended.
"""

import os
import signal
import struct
import sys
from contextlib import suppress

from rascan.device.lasers.link import Link

if sys.platform == "linux":
    import fcntl

    # The guard locks one agreed byte of the port itself, and the kernel names the holder. That
    # needs no file, and works under any of the port's names and for any user.
    _MARK = int.from_bytes(b"RASC")
    _FLOCK = struct.Struct("hhqqi4x")

    def register_guard(link: Link) -> None:
        with suppress(OSError):
            fcntl.lockf(link.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _MARK)

    def evict_guard(port: str) -> None:
        with suppress(OSError, ValueError):
            descriptor = os.open(port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                query = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, _MARK, 1, 0)
                kind, _, start, length, pid = _FLOCK.unpack(
                    fcntl.fcntl(descriptor, fcntl.F_GETLK, query)
                )
            finally:
                os.close(descriptor)
            # A holder in another container has no number here.
            if (kind, start, length) == (fcntl.F_WRLCK, _MARK, 1) and pid > 0:
                os.kill(pid, signal.SIGKILL)

elif sys.platform == "win32":
    import tempfile
    from pathlib import Path

    # The guard keeps a file with its number open, and Windows will not delete an open file.
    def _note(port: str) -> Path:
        name = "".join(filter(str.isalnum, port.upper()))
        return Path(tempfile.gettempdir(), f"rascan-guard-{name}.pid")

    def register_guard(link: Link) -> None:
        with suppress(OSError):
            os.write(os.open(_note(link.port), os.O_WRONLY | os.O_CREAT), b"%12d" % os.getpid())

    def evict_guard(port: str) -> None:
        with suppress(OSError, ValueError):
            try:
                _note(port).unlink()
            except PermissionError:
                os.kill(int(_note(port).read_text()), signal.SIGTERM)

else:
    # Here `switch_off` speaks over the guard's head, as it does to another user's guard.
    def register_guard(link: Link) -> None: ...

    def evict_guard(port: str) -> None: ...
