"""Where things are in a station's home folder."""

import json
import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from rascan.core.errors import BusyError, InputError, NotFoundError, StorageError
from rascan.core.files import make_folder, write_atomically
from rascan.core.toml import read_toml

HOME_FORMAT = 2
SCAN_SUFFIX = ".ome.tif"
_OWN_NAMES = re.compile(
    r"(home|daemon|last-laser|incoming|users)\.json|station\.toml|journal\.log|catalogue\.sqlite.*"
    r"|dicom\.sqlite.*|token|.*\.lock|scans|calibrations|models|set-aside|staged|swept"
)


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def identity(self) -> Path:
        return self.path / "home.json"

    @property
    def settings(self) -> Path:
        return self.path / "station.toml"

    @property
    def catalogue(self) -> Path:
        return self.path / "catalogue.sqlite"

    @property
    def dicom_log(self) -> Path:
        return self.path / "dicom.sqlite"

    @property
    def journal(self) -> Path:
        return self.path / "journal.log"

    @property
    def scans(self) -> Path:
        return self.path / "scans"

    @property
    def calibrations(self) -> Path:
        return self.path / "calibrations"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def users(self) -> Path:
        return self.path / "users.json"

    @property
    def token(self) -> Path:
        return self.path / "token"

    @property
    def daemon_address(self) -> Path:
        return self.path / "daemon.json"

    @property
    def last_laser(self) -> Path:
        return self.path / "last-laser.json"

    @property
    def set_aside(self) -> Path:
        return self.path / "set-aside"

    def scan_file(self, scan_id: str) -> Path:
        return Path(self.scan_path(scan_id))

    def scan_path(self, scan_id: str) -> str:
        """A scan's file, as text. Ids begin with the date, so each month gets a folder."""
        return f"{self._scans_text}{os.sep}{scan_id[:6]}{os.sep}{scan_id}{SCAN_SUFFIX}"

    @cached_property
    def _scans_text(self) -> str:
        return str(self.scans)

    def other_files(self) -> tuple[str, ...]:
        """The names in its folder that are not rascan's own, such as an export saved there."""
        names = (path.name for path in self.path.iterdir() if path.suffix != ".partial")
        return tuple(sorted(name for name in names if not _OWN_NAMES.fullmatch(name)))

    @property
    def exists(self) -> bool:
        return any(path.exists() for path in (self.identity, self.settings, self.journal))

    def open(self, *, create: bool = False) -> None:
        """Refuse a folder that is no home, unless told to make it one, and a newer version's."""
        if not (create or self.exists):
            raise NotFoundError(
                f"There is no rascan home at {self.path}. Set one up with `rascan init`, "
                "fill one with `rascan import`, or name yours with --home."
            )
        self._create()
        _ = self.station

    def _create(self) -> None:
        """Make the folder, private to its owner, and give the station its identity."""
        if self.identity.exists():
            return
        make_folder(self.path)
        with FileLock(self.path / "create.lock"):
            if not self.identity.exists():
                if self.journal.exists() and self.journal.stat().st_size:
                    raise StorageError(f"{self.identity} is missing. Restore it from a backup.")
                self.make_private()
                self.journal.touch()  # from now on, a missing one is a lost one
                self.write_identity(f"station-{secrets.token_hex(4)}")

    def write_identity(self, station: str) -> None:
        identity = {"format": HOME_FORMAT, "station": station}
        write_atomically(self.identity, json.dumps(identity).encode())

    def make_private(self) -> None:
        with suppress(PermissionError):  # another's folder, or a USB stick that has no owners
            self.path.chmod(0o700)

    @cached_property
    def station(self) -> str:
        """The name under which this home's scans were taken."""
        return self._identity()[1]

    @property
    def format(self) -> int:
        return self._identity()[0]

    def _identity(self) -> tuple[int, str]:
        try:
            identity = json.loads(self.identity.read_bytes())
            if identity["format"] > HOME_FORMAT:
                raise StorageError(f"{self.path} was written by a newer rascan. Upgrade rascan.")
            return identity["format"], str(identity["station"])
        except (ValueError, KeyError, TypeError) as error:
            raise StorageError(f"{self.identity} is damaged. Restore it from a backup.") from error

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def note_laser(self, driver: str, port: str | None) -> None:
        """Note the laser for `lasers`, should the settings be edited or spoilt during its use."""
        content = json.dumps({"laser": {"driver": driver, "port": port}}).encode()
        with suppress(OSError):  # a full disk must not keep us from connecting, which darkens it
            if not (self.last_laser.exists() and self.last_laser.read_bytes() == content):
                write_atomically(self.last_laser, content)

    def lasers(self) -> list[tuple[str, str]]:
        """Driver and port of each laser that may be lit, from whatever can still be read."""
        named = _laser_in(self.settings, read_toml)
        if not named or self.is_claimed():
            named += _laser_in(self.last_laser, lambda path: json.loads(path.read_bytes()))
        return list(dict.fromkeys(named))

    def is_claimed(self) -> bool:
        try:
            self.claim().release()
        except (BusyError, OSError):
            return True
        return False

    def importing(self) -> BaseFileLock:
        """Imports take turns: two of the same image would write the same file."""
        return FileLock(self.path / "import.lock")

    def claim(self) -> BaseFileLock:
        """Become the one program that drives this station, until the lock is released."""
        lock = FileLock(self.path / "station.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise BusyError(f"The station at {self.path} is in use by another rascan.") from None
        return lock


def check_is_no_homes_file(output: Path) -> None:
    """Refuse to write a user's output where any home, or backup of one, keeps its own files."""
    for path in {output.absolute().parent.resolve() / output.name, output.resolve()}:
        for folder in path.parents:
            name = path.relative_to(folder).parts[0].casefold()
            if _OWN_NAMES.fullmatch(name) and Home(folder).exists:
                raise InputError(f"{output} belongs to the home {folder}. Name another file.")


def _laser_in(path: Path, read: Callable[[Path], Any]) -> list[tuple[str, str]]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        laser = read(path)["laser"]
        driver = laser["driver"].strip().lower()
        return [(driver, "" if driver == "simulated" else str(laser["port"]))]
    return []
