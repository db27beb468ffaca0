"""A copy of a home that opens as a home. Made again, it takes only what is new."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat, takewhile
from pathlib import Path

from rascan.acquisition.archive import incoming, journal, scan_file, staging, sweeping
from rascan.acquisition.archive.archive import Archive, store_file
from rascan.acquisition.archive.format1 import old_key
from rascan.acquisition.archive.ledger import MEND, Ledger
from rascan.acquisition.archive.tombstones import Tombstones, erasures, struck_digests
from rascan.acquisition.archive.verification import NamedFiles, load_aid, stored_aids
from rascan.acquisition.home import HOME_FORMAT, Home
from rascan.core.errors import InputError, RascanError, StorageError
from rascan.core.files import make_folder, write_atomically
from rascan.core.progress import Progress, no_progress


@dataclass(frozen=True)
class Backup:
    folder: Path
    scans: int
    copied: int
    problems: tuple[str, ...]


def back_up(archive: Archive, folder: Path, progress: Progress = no_progress) -> Backup:
    """Make or refresh a backup. An interrupted one is a sound, older one.

    No lock is needed: files are written once, and before the entries that name them. So the
    journal is cut first and copied last. With it come the erasures, which the copy carries out.
    """
    home, copy, revision = archive.home, Home(folder), archive.ledger.revision
    _prepare(home, copy)
    shared_bytes = _shared_bytes(archive, copy, revision)
    scans = [row[0] for row in archive.ledger.rows("SELECT id FROM scans")]
    problems, copied = [], 0
    for done, scan_id in enumerate(scans, 1):
        if _needs_copying(source := home.scan_file(scan_id), target := copy.scan_file(scan_id)):
            problem = _copy(source, target, partial(_check_scan, archive, scan_id))
            problems += problem
            copied += not problem
        progress(done, len(scans))
    for source in stored_aids(home) - incoming.announced(home):
        if _needs_copying(source, target := folder / source.relative_to(home.path)):
            problems += _copy(source, target, load_aid)
    # Without its users, a restored home would let anybody with the link do everything.
    for source in filter(Path.exists, (home.settings, home.users)):
        write_atomically(folder / source.name, source.read_bytes())
    if shared_bytes is None:
        with staging.upkeep_lock(copy), staging.replacing_records(copy) as (draft, _):
            journal.append(draft.journal, _lines(archive, 0, revision), 0)
            Ledger(draft.catalogue, draft.journal).close()
    else:
        journal.append(copy.journal, _lines(archive, shared_bytes, revision), shared_bytes)
    with Archive(folder) as opened:
        sweeping.sweep(copy, opened.ledger)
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
    if not copy.path.absolute().parent.is_dir():
        raise InputError(f"There is no folder {copy.path.parent}. Is its disk mounted?")
    make_folder(copy.path)
    copy.make_private()
    copy.journal.touch()
    copy.write_identity(home.station)


def _lines(archive: Archive, start_byte: int, end_byte: int) -> Iterator[bytes]:
    path = archive.ledger.journal_path
    for raw, _ in takewhile(lambda read: read[1] <= end_byte, journal.raw_lines(path, start_byte)):
        if journal.unsealed(raw) is None:
            raise StorageError(f"{path} is damaged. {MEND}")
        yield raw


def _shared_bytes(archive: Archive, copy: Home, revision: int) -> int | None:
    """How far the copy's journal is ours. None if it has our entries in another form."""
    if copy.format == HOME_FORMAT and not staging.is_being_replaced(copy):
        end_byte = 0
        for own, (line, line_end_byte) in zip(
            chain(_lines(archive, 0, revision), repeat(None)),
            journal.read(copy.journal),
            strict=False,
        ):
            if line is None or (own != line.encode() and own != line.as_stub().encode()):
                break
            end_byte = line_end_byte
        else:
            return end_byte
    with Archive(copy.path) as theirs:  # which converts a backup of format 1
        # A conversion or a rebuild may have put the same history into other lines.
        # And an export that was made from the copy has left an event in it.
        query = "SELECT id, thing FROM entries WHERE kind != 'event'"
        ours, gone = (
            {old_key(row[0]) for row in archive.ledger.rows(query)},
            Tombstones.of(archive.ledger),
        )
        rows = theirs.ledger.rows(query)
        lacking = [key for key, thing in rows if old_key(key) not in ours and thing not in gone]
        digests = {digest for _, digest in theirs.ledger.places_of(lacking)}
    if digests - struck_digests(erasures(archive.ledger)):
        raise InputError(f"{copy.path} has a history of its own by now. Name a new folder.")
    return None


def _check_scan(archive: Archive, scan_id: str, path: Path) -> None:
    named = NamedFiles()
    for entry in archive.catalogue.entries_of(scan_id):
        named.note(entry)
    scan_file.check(path, named.checksums[scan_id])


def _needs_copying(source: Path, target: Path) -> bool:
    """Whether the copy is missing or of another size. Reading it again is `verify`'s work."""
    return not target.exists() or journal.size_bytes(source) != target.stat().st_size


def _copy(source: Path, target: Path, check: Callable[[Path], object]) -> list[str]:
    """Copy a file, or report its damage: a damaged one must never replace a sound copy."""
    try:
        check(source)
    except (RascanError, OSError) as error:
        return [f"Not copied: {error}"]
    store_file(target, source.read_bytes())
    return []
