"""A copy of a home that opens as a home. Made again, it takes only what is new."""

import hashlib
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from pathlib import Path

from rascan.acquisition import journal
from rascan.acquisition.archive import Archive, store_file
from rascan.acquisition.home import Home
from rascan.acquisition.ledger import MEND
from rascan.acquisition.records import Scan
from rascan.core.errors import InputError, StorageError
from rascan.core.files import write_atomically
from rascan.core.progress import Progress, no_progress


@dataclass(frozen=True)
class Backup:
    folder: Path
    scans: int
    copied: int
    problems: tuple[str, ...]


def back_up(archive: Archive, folder: Path, progress: Progress = no_progress) -> Backup:
    """No lock is needed: files are written once, and before the entries that name them.

    So the journal is cut first and copied last, and an interrupted backup is a sound, older one.
    """
    home, copy = archive.home, Home(folder)
    _prepare(home, copy)
    end_byte, new_lines = _new_lines(archive, copy)
    total = archive.catalogue.count()
    problems, copied = [], 0
    for done, scan in enumerate(archive.catalogue.scans(), 1):
        if not copy.scan_file(scan.id).exists():
            problems += _copy_scan(scan, copy)
            copied += 1
        progress(done, total)
    for path in (*home.calibrations.rglob("*.zip"), *home.models.glob("*.json")):
        if not (target := folder / path.relative_to(home.path)).exists():
            store_file(target, path.read_bytes())
    if home.settings.exists():
        write_atomically(copy.settings, home.settings.read_bytes())
    journal.append(copy.journal, new_lines, end_byte)
    with Archive(folder) as opened:
        return Backup(folder, opened.catalogue.count(), copied, tuple(problems))


def _prepare(home: Home, copy: Home) -> None:
    if copy.path.resolve().is_relative_to(home.path.resolve()):
        raise InputError("A backup inside the home would be lost with it. Name a folder elsewhere.")
    if copy.identity.exists():
        if copy.station != home.station:
            raise InputError(f"{copy.path} is another station's home. Name a new folder.")
        return
    if copy.path.exists() and any(
        path.suffix != ".partial" and (path != copy.journal or path.stat().st_size)
        for path in copy.path.iterdir()
    ):
        raise InputError(f"{copy.path} holds other files. Name a new or empty folder.")
    copy.path.mkdir(parents=True, exist_ok=True)
    copy.make_private()
    copy.journal.touch()
    write_atomically(copy.identity, home.identity.read_bytes())


def _new_lines(archive: Archive, copy: Home) -> tuple[int, list[journal.Line]]:
    """Where the copy's journal ends, and what comes after that."""
    revision = archive.ledger.revision
    ours = takewhile(lambda read: read[1] <= revision, journal.read(archive.home.journal))
    end_byte, new_lines = 0, []
    for own, theirs in zip_longest(ours, journal.read(copy.journal)):
        if own and own[0] is None:
            raise StorageError(f"{archive.home.journal} is damaged. {MEND}")
        if own and own[0] and theirs is None:
            new_lines.append(own[0])
        elif theirs == own:
            end_byte = theirs[1]
        else:
            raise InputError(f"{copy.path} has a history of its own by now. Name a new folder.")
    return end_byte, new_lines


def _copy_scan(scan: Scan, copy: Home) -> list[str]:
    """A damaged file is reported and left out, so that a later backup can take a restored one."""
    try:
        content = Path(scan.file).read_bytes()
    except OSError as error:
        return [f"{scan.file} was not copied: {error.strerror}."]
    if hashlib.sha256(content).hexdigest() != scan.sha256:
        return [f"{scan.file} was not copied: it has changed since it was stored."]
    store_file(copy.scan_file(scan.id), content)
    return []
