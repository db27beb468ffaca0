"""Opening a home of any released format. One of format 1 is converted, once."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from pydantic_core import from_json

from rascan.acquisition.archive import journal, scan_file, staging
from rascan.acquisition.archive.calibrations import calibration_id, calibration_path
from rascan.acquisition.archive.format1 import Old, Surroundings, converted
from rascan.acquisition.archive.ledger import MEND, Ledger
from rascan.acquisition.archive.models import id_of_released_model
from rascan.acquisition.home import HOME_FORMAT, Home
from rascan.core.errors import BusyError, InputError, StorageError
from rascan.core.parallel import without_cycle_collection
from rascan.core.progress import Progress, upkeep

_ENTRIES_PER_ACT = 20_000


@contextmanager
def opened_ledger(home: Home) -> Iterator[Ledger]:
    """The home's ledger. An old home on read-only media is converted in a temporary folder."""
    with ExitStack() as stack:
        records = home
        if home.format < HOME_FORMAT and not home.is_writable:
            records = Home(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            records.journal.touch()
            with upkeep("Reading an older home") as progress:
                _convert(home, None, records, False, progress)
        else:
            upgrade(home)
        ledger = stack.enter_context(closing(Ledger(records.catalogue, records.journal)))
        if records is not home:
            ledger.refuse_writes()
        yield ledger


def upgrade(home: Home, *, may_lose: bool = False) -> list[str]:
    """Bring the home's records to today's format. Returns what could not be recovered."""
    if home.format == HOME_FORMAT and not staging.is_being_replaced(home):
        return []
    with staging.upkeep_lock(home), ExitStack() as stack:
        staging.finish_replacing(home)
        if home.format == HOME_FORMAT:
            return []
        try:
            stack.callback(home.claim().release)
        except BusyError:
            raise BusyError(
                f"{home.path} is in use by an older rascan. Stop that, and this one converts it."
            ) from None
        old = stack.enter_context(staging.holding_catalogue(home))
        progress = stack.enter_context(upkeep("Converting the home"))
        with staging.replacing_records(home) as (draft, _):
            return _convert(home, old, draft, may_lose, progress)


def _convert(
    home: Home, old: sqlite3.Connection | None, draft: Home, may_lose: bool, progress: Progress
) -> list[str]:
    numbers, damaged = set(), 0
    for raw, _ in journal.raw_lines(home.journal):
        if line := _line(raw):
            numbers.add(line[0])
        else:
            damaged += 1
    copies = _copies(old, numbers) if old else {}
    lost = damaged - len(copies)
    if not may_lose and (lost > 0 or not (home.journal.exists() or copies)):
        raise StorageError(f"{home.journal} is {'damaged' if lost else 'missing'}. {MEND}")

    size_bytes = journal.size_bytes(home.journal)

    def read() -> Iterator[Old]:
        waiting = sorted(copies, reverse=True)
        for raw, end_byte in journal.raw_lines(home.journal):
            progress(end_byte, size_bytes)
            if line := _line(raw):
                while waiting and waiting[-1] < line[0]:
                    yield from_json(copies[waiting.pop()])
                yield from_json(line[1])
        yield from (from_json(copies[number]) for number in reversed(waiting))

    entries = converted(read, _surroundings(home))
    with without_cycle_collection(), closing(Ledger(draft.catalogue, draft.journal)) as ledger:
        while batch := list(islice(entries, _ENTRIES_PER_ACT)):
            with ledger.writing():
                for entry in batch:
                    ledger.write(entry)
    return [f"Damaged lines of the journal that had no other copy: {lost}."] * (lost > 0)


def _line(raw: object) -> tuple[int, str] | None:
    """The number and JSON of a sound line of format 1."""
    number, _, text = (journal.unsealed(raw) or "").partition("\t")
    return (int(number), text) if number.isdigit() else None


def _copies(old: sqlite3.Connection, sound: set[int]) -> dict[int, str]:
    """The old catalogue's copies of the lines that the journal has lost."""
    found = {}
    with suppress(sqlite3.DatabaseError):
        for number, raw in old.execute("SELECT number, line FROM entries"):
            if number not in sound and (line := _line(raw)):
                found[number] = line[1]
    return found


def _surroundings(home: Home) -> Surroundings:
    @cache
    def id_of_calibration(station: str, version: int) -> str | None:
        path = calibration_path(home, station, version)
        return calibration_id(path) if path.is_file() else None

    @cache
    def id_of_model(name: str) -> str | None:
        path = home.models / f"{name}.json"
        return id_of_released_model(name, path.read_bytes() if path.is_file() else None)

    def subject_in_file(scan_id: str) -> str | None:
        with suppress(InputError):
            return scan_file.read_record(home.scan_file(scan_id)).label.subject
        return None

    return Surroundings(home.station, id_of_calibration, id_of_model, subject_in_file)
