"""Journal and catalogue, kept in step across threads, processes and crashes.

The journal is the record. An act is tried on the catalogue, made durable in the journal, and only
then committed; whoever opens the catalogue next applies what a crash left unapplied. SQLite's write
lock also orders the writers of the journal.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from rascan.acquisition.archive import journal
from rascan.acquisition.archive.entries import (
    STUDY,
    Entry,
    StudyEntry,
    is_barred_by_lock,
    parse_entry,
)
from rascan.acquisition.archive.index import DamagedLineError, Index, entry_in, entry_of, line_in
from rascan.core.errors import InputError, StorageError
from rascan.core.progress import Progress, no_progress, upkeep

CATALOGUE_FORMAT = 2
MEND = "`rascan verify --rebuild` mends this, and deletes nothing."
_LOCK_WAIT_S = 30
_LONG_CATCH_UP_BYTES = 2_000_000
_PAGE_ROWS = 500
_READING_CACHE_KIB, _WRITING_CACHE_KIB = 2000, 16_000
"""Only a large act gains from a large cache, which would otherwise fill up over a daemon's day."""
_DAMAGE_CODES = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
)


class Ledger:
    def __init__(self, catalogue_path: Path, journal_path: Path) -> None:
        self._path, self.journal_path = catalogue_path, journal_path
        self._lock = threading.RLock()
        self._last: journal.Line | None = None
        """The latest line, while an act is open."""
        self._may_change = False
        """Whether the open act is known to be free to change the records."""
        if not journal_path.exists():
            raise StorageError(f"{journal_path} is missing. {MEND}")
        with self._translating():
            self._database = connect(catalogue_path)
        self._index = Index(self._database)
        self._opened = catalogue_path.stat()
        try:
            if behind_bytes := journal.size_bytes(journal_path) - self.revision:
                is_long = behind_bytes > _LONG_CATCH_UP_BYTES
                with upkeep("Cataloguing") if is_long else nullcontext(), self.writing():
                    pass
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def refuse_writes(self) -> None:
        self.rows("PRAGMA query_only = ON")

    @property
    def revision(self) -> int:
        """A number that grows with every act, whichever process made it."""
        return int(self.rows("SELECT journal_bytes FROM position")[0][0])

    @property
    def last_number(self) -> int:
        """That of the latest line. Inside an act, that act's lines count."""
        return int(self.rows("SELECT coalesce(max(number), 0) FROM entries")[0][0])

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
        """A query's answer. Inside an act it sees that act's entries so far."""
        with self._lock, self._translating():
            self._index.update()
            return self._database.execute(query, parameters).fetchall()

    def has(self, entry_id: str) -> bool:
        with self._lock, self._translating():
            query = "SELECT 1 FROM entries WHERE id = ?"
            return self._database.execute(query, (entry_id,)).fetchone() is not None

    def entries(self, condition: str, *parameters: object) -> list[Entry]:
        """Those that meet an SQL condition on the table `entries` alone."""
        with self._lock, self._translating():
            rows = self._database.execute(f"SELECT line FROM entries WHERE {condition}", parameters)
            return [entry_in(raw) for (raw,) in rows.fetchall()]

    def all_entries(
        self, condition: str = "1", progress: Progress = no_progress
    ) -> Iterator[Entry]:
        """Those of every act so far that meet an SQL condition, in order of arrival."""
        lines = self.all_lines(f"id IS NOT NULL AND {condition}", progress)
        return (parse_entry(line.text) for _, line in lines)

    def all_lines(
        self, condition: str = "1", progress: Progress = no_progress
    ) -> Iterator[tuple[str | None, journal.Line]]:
        """The same as lines, each after its kind, which a stub has not. Read a page at a time."""
        last = self.last_number
        query = f"SELECT kind, line FROM entries WHERE number > ? AND number <= ? AND {condition}"

        def page(start: int) -> list[tuple[str | None, journal.Line]]:
            progress(start, last)
            with self._translating():
                rows = self.rows(query, (start, min(start + _PAGE_ROWS, last)))
                return [(kind, line_in(raw)) for kind, raw in rows]

        return (row for start in range(0, last, _PAGE_ROWS) for row in page(start))

    def places_of(self, entry_ids: Iterable[str]) -> list[tuple[int, str]]:
        """The number and digest of each of these entries' lines."""
        query = "SELECT line FROM entries WHERE id IN (SELECT value FROM json_each(?))"
        with self._translating():
            lines = [line_in(raw) for (raw,) in self.rows(query, (json.dumps(list(entry_ids)),))]
        return sorted((line.number, journal.digest_of(line.text)) for line in lines)

    def study_lock(self) -> StudyEntry | None:
        """The entry that has locked the study. None while its records may change."""
        for entry in self.entries("thing = ? ORDER BY number DESC", STUDY):
            if isinstance(entry, StudyEntry) and "lock" in entry.facts:
                return entry if entry.facts["lock"] else None
        return None

    def check_unlocked(self) -> None:
        if lock := self.study_lock():
            raise InputError(
                f"The study was locked on {lock.at:%Y-%m-%d}, so its records cannot change. "
                "An investigator can unlock it, with `rascan study unlock`."
            )

    @contextmanager
    def despite_lock(self) -> Iterator[None]:
        """Let the open act erase in a locked study: a lock does not take that right away."""
        self._may_change = True
        try:
            yield
        finally:
            self._may_change = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Let several queries see one state, whatever other processes write meanwhile."""
        with self._lock, self._translating():
            if self._database.in_transaction:
                yield
                return
            with self._database:
                self._database.execute("BEGIN")
                yield

    def write(self, entry: Entry) -> None:
        """Add an entry to the open act, or else as an act of its own."""
        with self._lock:
            if self._last is None:
                with self.writing():
                    self.write(entry)
                return
            if "lock" in entry.facts:
                self._may_change = False
            elif not self._may_change and is_barred_by_lock(entry):
                self.check_unlocked()
                self._may_change = True
            self._last = self._last.followed_by(entry.model_dump_json())
            self._index.add(self._last, entry)

    @contextmanager
    def writing(self, *, keep: bool = True) -> Iterator[None]:
        """One act, which those begun inside it join. Without `keep` it is only tried."""
        with self._lock:
            if self._last is not None:
                assert keep, "Only a whole act can be tried."
                yield
                return
            try:
                with self._translating(), self._writing_cache(), self._database:
                    self._database.execute("BEGIN IMMEDIATE")
                    end_byte = self._catch_up()
                    self._last = before = self._last_line()
                    yield
                    if keep:
                        self._close_act(before, self._last, end_byte)
                    else:
                        self._database.rollback()
            finally:
                self._last, self._may_change = None, False
                self._index.forget()

    def compact(self) -> None:
        """Rewrite the catalogue, so that no free page and no log holds what was deleted."""
        with self._lock, self._translating():
            self._database.execute("VACUUM")
            is_busy, *_ = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise StorageError(f"Another program is still reading {self._path}.")

    def copy_stubs_to_journal(self) -> None:
        """Make stubs in the journal of the lines that are stubs in the catalogue."""
        query = "SELECT length(line), iif(id IS NULL, line, NULL) FROM entries ORDER BY number"
        stubs, at_byte = [], 0
        for length, stub in self.rows(query):
            if stub is not None:
                with self._translating():
                    stubs.append((line_in(stub).as_stub().encode(), at_byte))
            at_byte += length
        if not journal.overwrite(self.journal_path, stubs):
            raise StorageError(f"{self.journal_path} and the catalogue differ. {MEND}")

    def _close_act(self, before: journal.Line, last: journal.Line, end_byte: int) -> None:
        execute = self._database.execute
        self._index.update()
        if last is not before:
            closing = last._replace(ends_act=True).encode()
            execute("UPDATE entries SET line = ? WHERE number = ?", (closing, last.number))
            new = execute("SELECT line FROM entries WHERE number > ?", (before.number,))
            end_byte = journal.append(self.journal_path, (raw for (raw,) in new), end_byte)
        execute("UPDATE position SET journal_bytes = ?", (end_byte,))

    def _last_line(self) -> journal.Line:
        rows = self.rows("SELECT line FROM entries ORDER BY number DESC LIMIT 1")
        return line_in(rows[0][0]) if rows else journal.START

    def _catch_up(self) -> int:
        if not (self._path.exists() and os.path.samestat(self._opened, self._path.stat())):
            raise StorageError(f"{self._path} was replaced while in use. Start this again.")
        end_byte = self.revision
        if journal.size_bytes(self.journal_path) < end_byte:
            raise StorageError(f"{self.journal_path} has lost its last entries. {MEND}")
        for line, line_end_byte in journal.read(self.journal_path, end_byte):
            if line is None:
                raise StorageError(f"{self.journal_path} is damaged at byte {end_byte}. {MEND}")
            try:
                self._index.add(line, entry_of(line))
            except sqlite3.IntegrityError as error:
                raise StorageError(
                    f"{self.journal_path} and the catalogue differ. {MEND}"
                ) from error
            end_byte = line_end_byte
        return end_byte

    @contextmanager
    def _writing_cache(self) -> Iterator[None]:
        self._database.execute(f"PRAGMA cache_size = -{_WRITING_CACHE_KIB}")
        try:
            yield
        finally:
            self._database.execute(f"PRAGMA cache_size = -{_READING_CACHE_KIB}")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except DamagedLineError as error:
            raise StorageError(f"{self._path} is damaged. {MEND}") from error
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", None) or sqlite3.SQLITE_ERROR
            if code & 0xFF in _DAMAGE_CODES:
                raise StorageError(f"{self._path} is damaged ({error}). {MEND}") from error
            raise StorageError(f"{self._path} cannot be used: {error}.") from error


def connect(path: Path) -> sqlite3.Connection:
    """The catalogue at `path`, made if it is not there."""
    # On read-only media SQLite cannot make its side files, and nobody else can be writing.
    mode = "" if os.access(path.parent, os.W_OK) else "?immutable=1"
    database = sqlite3.connect(
        path.absolute().as_uri() + mode,
        uri=True,
        timeout=_LOCK_WAIT_S,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        database.row_factory = sqlite3.Row
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > CATALOGUE_FORMAT:
            raise StorageError(f"{path} was written by a newer rascan. Upgrade rascan.")
        if version == 0:
            _create_tables(database, path)
        elif version < CATALOGUE_FORMAT:
            raise StorageError(f"{path} is older than the rest of its home. {MEND}")
        # A commit that a power cut takes back is applied again from the journal.
        database.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        database.close()
        raise
    return database


def schema() -> str:
    return Path(__file__).with_name("catalogue.sql").read_text()


def _create_tables(database: sqlite3.Connection, path: Path) -> None:
    # Switching to WAL does not wait for SQLite's own lock, so first comers queue on this one.
    with FileLock(path.with_name("create.lock")):
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(
            f"BEGIN IMMEDIATE; {schema()} PRAGMA user_version = {CATALOGUE_FORMAT}; COMMIT;"
        )
