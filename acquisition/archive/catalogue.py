"""Questions that the catalogue answers. Each goes through an index, however large the archive."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from cachetools import LRUCache

from rascan.acquisition.archive import index
from rascan.acquisition.archive.entries import STUDY, Entry, facts_of
from rascan.acquisition.archive.facts import Facts
from rascan.acquisition.archive.folding import NOBODY, fold_subject, fold_visit, visit_of_scan
from rascan.acquisition.archive.ledger import Ledger
from rascan.acquisition.fields import name_key
from rascan.acquisition.history import Conflict, History, Subject, Visit
from rascan.acquisition.home import Home
from rascan.acquisition.records import Scan
from rascan.core.errors import NotFoundError
from rascan.core.joint import Joint

_PAGE_ROWS = 200
_KEPT_VISITS, _KEPT_SUBJECTS = 64, 2048

_VISITS = """
    visits JOIN subjects AS alias ON alias.id = visits.subject
    JOIN subjects ON subjects.id = alias.person
"""
_SCANS = f"scans JOIN {_VISITS} WHERE visits.id = scans.visit"
_ALL_SCANS = "SELECT count(*) FROM scans"
_SEALS = "visits.id AS visit, visits.seal AS visit_seal, subjects.id, subjects.seal"


@dataclass(frozen=True)
class Selection:
    """Which scans a command works on. Empty fields select all."""

    ids: Sequence[str] = ()
    subject: str | None = None
    joint: str | None = None
    visit: str | None = None


EVERYTHING = Selection()


class Catalogue:
    """The records, with nothing hidden. What shows or exports them reads a `View` instead."""

    def __init__(self, home: Home, ledger: Ledger) -> None:
        self._home, self._ledger, self._rows = home, ledger, ledger.rows
        # A seal changes with any entry behind it, so what is kept here never goes stale.
        self._visits = LRUCache[tuple[object, ...], Visit](_KEPT_VISITS)
        self._subjects = LRUCache[str, tuple[int, Subject]](_KEPT_SUBJECTS)

    def scan(self, scan_id: str) -> Scan:
        if scan := self.find_scan(scan_id):
            return scan
        raise NotFoundError(f"There is no scan {scan_id!r}. `rascan list` shows the ids.")

    def find_scan(self, scan_id: str) -> Scan | None:
        return next(iter(self._scans("scans.id = ?", scan_id)), None)

    def has_scan(self, scan_id: str) -> bool:
        """Whether that id is taken, if only by a scan that has gone to another site's subject."""
        return bool(self._rows("SELECT 1 FROM entries WHERE thing = ? LIMIT 1", (scan_id,)))

    def is_entered(self, scan_id: str) -> bool:
        """Whether the scan itself is stored here, and not only a correction of it."""
        return any("taking" in entry.facts for entry in self.entries_of(scan_id))

    def scan_with_key(self, once_key: str, station: str | None = None) -> Scan | None:
        """The first scan stored under this key, at that station if one is named."""
        found = self._scans("once_key = ? AND station = coalesce(?, station)", once_key, station)
        return found[0] if found else None

    def scans(self, selection: Selection = EVERYTHING) -> Iterator[Scan]:
        """Oldest first, and a page at a time, so that memory stays flat."""
        ids = self._ids(selection)
        for start in range(0, len(ids), _PAGE_ROWS):
            page = json.dumps(ids[start : start + _PAGE_ROWS])
            yield from self._scans("scans.id IN (SELECT value FROM json_each(?))", page)

    def count(self, selection: Selection = EVERYTHING) -> int:
        return int(self._select("count(*)", selection)[0][0])

    def repeated_scans(self, station: str, is_real: bool, most: int) -> list[Scan]:
        """A station's scans of each joint that one of its latest `most` repeats belongs to."""
        return self._scans(
            "(visit, joint) IN (SELECT visit, joint FROM scans WHERE status = 'repeat' AND "
            "station = ?1 AND is_real = ?2 ORDER BY stored_s DESC LIMIT ?3) "
            "AND station = ?1 AND is_real = ?2",
            *(station, is_real, most),
        )

    def scans_around(self, station: str, day: date) -> list[Scan]:
        """A station's scans of that day and the two beside it. Ids begin with their day."""
        bounds = (f"{day + timedelta(days):%Y%m%d}" for days in (-1, 2))
        return self._scans("scans.id BETWEEN ? AND ? AND station = ?", *bounds, station)

    def has_real_scans(self) -> bool:
        return bool(self._rows("SELECT 1 FROM scans WHERE is_real AND status = 'accepted' LIMIT 1"))

    def subject(self, name: str) -> Subject:
        if subject := self.find_subject(name):
            return subject
        raise NotFoundError(f"There is no subject {name!r}.")

    def find_subject(self, name: str) -> Subject | None:
        found = self._people("key = ? ORDER BY is_empty, id LIMIT 1", name_key(name))
        return found[0] if found else None

    def subject_with_id(self, subject_id: str) -> Subject | None:
        found = self._people("id = (SELECT person FROM subjects WHERE id = ?)", subject_id)
        return found[0] if found else None

    def subjects(self) -> list[Subject]:
        """Everybody, by pseudonym."""
        return self._people("key > '' ORDER BY key, id")

    def find_subjects(self, beginning: str, most: int) -> list[Subject]:
        """Those whose pseudonym begins so or, given nothing, those seen last."""
        if not beginning.strip():
            return self._people("touched_s > 0 ORDER BY touched_s DESC LIMIT ?", most)
        between = "key >= ?1 AND key < ?1 || char(1114111) ORDER BY key LIMIT ?2"
        return self._people(between, name_key(beginning), most)

    def namesakes(self, with_empty: bool = False) -> list[list[Subject]]:
        """Each group of different subjects who have the same pseudonym here."""
        among = "key > '' AND (? OR NOT is_empty)"
        twice = f"SELECT key FROM subjects WHERE {among} GROUP BY key HAVING count(*) > 1"
        return [
            self._people(f"{among} AND key = ? ORDER BY id", with_empty, key)
            for (key,) in self._rows(twice, (with_empty,))
        ]

    def history(self, subject: str) -> History:
        """A subject with their visits."""
        return self.history_of(self.subject(subject).id)

    def find_history(self, subject: str) -> History | None:
        return self.history_of(known.id) if (known := self.find_subject(subject)) else None

    def history_of(self, subject_id: str) -> History:
        with self._ledger.reading():
            if (subject := self.subject_with_id(subject_id)) is None:
                raise NotFoundError("That subject is no longer in the archive.")
            visits = self._visits_where("subjects.id = ?", subject.id)
        return History(subject, tuple(sorted(visits, key=lambda v: (v.date, v.began_s, v.id))))

    def histories(self, subject: str | None = None) -> Iterator[History]:
        """Everybody's by pseudonym, one at a time; or only that of the subject named."""
        if subject is not None:
            return iter([self.history(subject)])
        rows = self._rows("SELECT id FROM subjects WHERE NOT is_empty ORDER BY key, id")
        return (self.history_of(row["id"]) for row in rows)

    def history_count(self) -> int:
        """How many `histories` gives."""
        return int(self._rows("SELECT count(*) FROM subjects WHERE NOT is_empty")[0][0])

    def visit(self, visit_id: str) -> Visit | None:
        return next(iter(self._visits_where("visits.id = ?", visit_id)), None)

    def visits_named(self, subject: str, name: str) -> list[Visit]:
        return self._visits_where(
            "subjects.key = ? AND visits.key = ?", *map(name_key, (subject, name))
        )

    def visits_awaiting_grades(self, most: int) -> list[Visit]:
        """Latest first."""
        latest = "ORDER BY date DESC, visits.touched_s DESC LIMIT ?"
        return self._visits_where(f"awaits_grades {latest}", most)

    def latest_visits(self, most: int) -> list[Visit]:
        latest = "ORDER BY date DESC, visits.touched_s DESC LIMIT ?"
        return self._visits_where(f"NOT visits.is_empty {latest}", most)

    def last_scanned_visit(self, station: str) -> Visit | None:
        """The visit with the latest date that this station's clock has given."""
        latest = self._visits_where("scanned_at = ? ORDER BY date DESC LIMIT 1", station)
        return next(iter(latest), None)

    def conflicts(self) -> list[Conflict]:
        """Every fact that two homes have corrected in different ways."""
        rows = self._rows("SELECT id FROM subjects WHERE has_conflicts ORDER BY key")
        return [conflict for row in rows for conflict in self.history_of(row["id"]).conflicts]

    def study(self) -> Facts:
        """The study's protocol and lock."""
        return Facts(self.entries_of(STUDY))

    def lock(self) -> str | None:
        """The fingerprint of the records while the study is locked, for exports to repeat."""
        entry = self._ledger.study_lock()
        return entry.facts["lock"] if entry else None

    def choices(self, what: str, most: int) -> list[Entry]:
        """This home's latest choices of one kind, latest first."""
        latest = "thing = ? AND kind = 'choice' ORDER BY number DESC LIMIT ?"
        return self._ledger.entries(latest, what, most)

    def chosen(self, what: str) -> Any:
        return next((facts_of(entry)["value"] for entry in self.choices(what, 1)), None)

    def entries_of(self, *things: str) -> list[Entry]:
        """All entries about these subjects, visits or scans, in order of arrival."""
        among = "thing IN (SELECT value FROM json_each(?)) ORDER BY number"
        return self._ledger.entries(among, json.dumps(things))

    def entries_filing_under(self, *owners: str) -> list[Entry]:
        """All entries that ever gave these subjects a visit, or these visits a scan."""
        among = "owner IN (SELECT value FROM json_each(?)) ORDER BY number"
        return self._ledger.entries(among, json.dumps(owners))

    def _sight(self) -> Callable[[Visit], Visit]:
        """What one query's visits and scans pass through as they leave. There is no other way."""
        return lambda visit: visit

    def _ids(self, selection: Selection) -> list[str]:
        """A damaged key drops a row from a join unseen, so the rows left out are checked too."""
        with self._ledger.reading():
            ids = [row[0] for row in self._select("scans.id", selection, "stored_s, scans.id")]
            if selection.subject is not None:
                self.history(selection.subject)
            elif selection == EVERYTHING and len(ids) < self._rows(_ALL_SCANS)[0][0]:
                left_out = {row[0] for row in self._rows("SELECT id FROM scans")}.difference(ids)
                if not all(map(self._is_kept_elsewhere, left_out)):
                    raise index.DamagedLineError
        return ids

    def _is_kept_elsewhere(self, scan_id: str) -> bool:
        """Whether its entries file it under a visit or a subject that this home does not have."""
        if (visit_id := visit_of_scan(Facts(self.entries_of(scan_id)))) is None:
            return False
        visit = fold_visit(self.entries_of(visit_id), NOBODY, str)
        return not visit or "pseudonym" not in Facts(self.entries_of(visit.subject_id)).values

    def _select(self, columns: str, selection: Selection, order: str = "1") -> list[sqlite3.Row]:
        for scan_id in selection.ids:
            self.scan(scan_id)
        conditions: dict[str, object] = {}
        if selection.ids:
            conditions["scans.id IN (SELECT value FROM json_each(?))"] = json.dumps(selection.ids)
        if selection.subject is not None:
            conditions["subjects.id = ?"] = self.subject(selection.subject).id
        if selection.joint is not None:
            conditions["joint = ?"] = str(Joint.parse(selection.joint))
        if selection.visit is not None:
            conditions["visits.key = ?"] = name_key(selection.visit)
        chosen = " AND ".join((_SCANS, *conditions))
        query = f"SELECT {columns} FROM {chosen} ORDER BY {order}"
        return self._rows(query, list(conditions.values()))

    def _scans(self, condition: str, *parameters: object) -> list[Scan]:
        query = f"SELECT id, visit FROM scans WHERE {condition} ORDER BY stored_s, id"
        with self._ledger.reading():
            rows = self._rows(query, parameters)
            ids = json.dumps(list({str(visit_id) for _, visit_id in rows}))
            visits = self._visits_where("visits.id IN (SELECT value FROM json_each(?))", ids)
            by_id = {visit.id: visit.by_id for visit in visits}
            try:
                return [by_id[visit][scan] for scan, visit in rows if visit in by_id]
            except KeyError as error:
                raise index.DamagedLineError from error

    def _visits_where(self, clauses: str, *parameters: object) -> list[Visit]:
        with self._ledger.reading():
            rows = self._rows(f"SELECT {_SEALS} FROM {_VISITS} WHERE {clauses}", parameters)
            return list(map(self._sight(), map(self._visit, rows)))

    def _people(self, clauses: str, *parameters: object) -> list[Subject]:
        with self._ledger.reading():
            rows = self._rows(f"SELECT id, seal FROM subjects WHERE {clauses}", parameters)
            return [self._subject(row) for row in rows]

    def _visit(self, row: sqlite3.Row) -> Visit:
        subject = self._subject(row)
        marks = (subject.is_withdrawn, repr(subject.conflicts))
        key = (row["visit"], row["visit_seal"], subject.id, subject.name, marks)
        if (visit := self._visits.get(key)) is None:
            entries = self._sealed(index.LINES_OF_VISIT, row["visit"], row["visit_seal"])
            visit = fold_visit(entries, subject, self._home.scan_path)
            if visit is None or visit.subject_id not in subject.ids:
                raise index.DamagedLineError
            self._visits[key] = visit
        return visit

    def _subject(self, row: sqlite3.Row) -> Subject:
        person, seal = row["id"], row["seal"]
        kept_seal, subject = self._subjects.get(person, (None, None))
        if subject is None or kept_seal != seal:
            visits = self._rows(index.VISITS_OF_PERSON, (person,))
            entries = self._sealed(index.LINES_OF_PERSON, person, seal, visits)
            last = max(
                (date.fromisoformat(v["date"]) for v in visits if not v["is_empty"]), default=None
            )
            ids = sorted({entry.about for entry in entries})
            subject = fold_subject(ids, entries, last)
            self._subjects[person] = seal, subject
        return subject

    def _sealed(
        self, query: str, thing: str, seal: int, visits: Sequence[sqlite3.Row] = ()
    ) -> list[Entry]:
        lines = [row[0] for row in self._rows(query, (thing,))]
        if index.seal(lines, visits) != seal:
            raise index.DamagedLineError
        return [index.entry_in(raw) for raw in lines]
