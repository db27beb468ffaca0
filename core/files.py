"""Writing a file so that a crash leaves either the old one or the whole new one."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, content: bytes | memoryview, mode: int = 0o666) -> None:
    """Write under a temporary name, fsync, rename, and fsync the folder."""
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        # The temporary name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make new names in a folder durable. Windows cannot open folders, and needs no such step."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
