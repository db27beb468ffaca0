"""A sheet's clinical values into the archive, as one act."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.act import Act
from rascan.acquisition.archive.entries import facts_of
from rascan.acquisition.archive.facts import standing
from rascan.acquisition.exchange.clinical_columns import refusal
from rascan.acquisition.exchange.clinical_sheet import ClinicalRow, ClinicalSheet, contradictions
from rascan.acquisition.fields import name_key, without_zeros
from rascan.acquisition.history import History, Subject, Visit
from rascan.acquisition.protocol import Protocol, Slot
from rascan.acquisition.schedule import schedule
from rascan.acquisition.study.clinical import ValueWriter
from rascan.core.errors import InputError
from rascan.core.progress import Progress, no_progress
from rascan.core.tables.cells import folded

FROM_A_SHEET = "Imported from a sheet."
_EVENT_LETTERS = 18
"""REDCap cuts an event's name to this length before it adds the arm."""


@dataclass(frozen=True)
class Differing:
    """A value that the sheet and the archive had otherwise."""

    line: int
    subject: str
    visit: str | None
    joint: str | None
    field: str
    in_archive: Any
    in_sheet: Any


@dataclass(frozen=True)
class LeftOut:
    line: int
    subject: str
    visit: str | None
    reason: str


@dataclass
class ImportedValues:
    """What a sheet changed, or would change."""

    added: int = 0
    present: int = 0
    amended: list[Differing] = field(default_factory=list)
    kept: list[Differing] = field(default_factory=list)
    """Corrected here since the sheet's value was first entered, and left as corrected."""
    left_out: list[LeftOut] = field(default_factory=list)
    new_subjects: int = 0
    new_visits: int = 0


class _NoPlaceError(Exception):
    """The archive has no subject or visit for a row."""


def import_values(
    archive: Archive,
    sheet: ClinicalSheet,
    *,
    add: bool = False,
    none_is_erased: bool = False,
    reason: str | None = None,
    by: str | None = None,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> ImportedValues:
    """Enter the values. With `add`, subjects and visits that the archive lacks are added too.

    An erased subject is one that the archive lacks, and their pseudonym is not kept. So after an
    erasure, subjects are added only on the user's word that `none_is_erased`.
    """
    by_subject = defaultdict(list)
    for row in sheet.rows:
        if row.subject.strip():
            by_subject[row.subject.casefold()].append(row)
    result, faults = ImportedValues(), []
    with archive.act(by, reason, keep=not dry_run) as act:
        may_be_erased = act.has_erasures() and not none_is_erased
        places = _Places(act, archive.protocol, add, may_be_erased, result)
        for done, rows in enumerate(by_subject.values(), 1):
            stated = list(places.of(rows))
            faults += contradictions((n, of.id, slot, value) for n, of, slot, value in stated)
            enter_stated(act, stated, result, overrules=reason is not None)
            progress(done, len(by_subject))
        if faults:
            advice = "A field has one value there. Correct the sheet, or pick rows with --where."
            raise refusal(sheet.table, faults, advice)
    result.left_out.sort(key=lambda each: each.line)
    return result


Stated = tuple[int, Subject | Visit, Slot, Any]
"""A line of a sheet, and the value that it gives to a subject or visit."""


def enter_stated(
    act: Act, stated: Iterable[Stated], result: ImportedValues, overrules: bool = False
) -> None:
    """Enter each value once, and count it in `result`. An old sheet undoes no correction."""
    writer, seen = ValueWriter(act), set()
    for line, owner, slot, value in stated:
        if (owner.id, slot) in seen:
            continue
        seen.add((owner.id, slot))
        entries, current = writer.entries(owner, slot), writer.current(owner, slot)
        if current and all(each == value for each in current):
            result.present += 1
            continue
        if current:
            who, visit = (
                (owner.subject, owner.name) if isinstance(owner, Visit) else (owner.name, None)
            )
            differing = Differing(line, who, visit, slot.joint, slot.field, current[-1], value)
            was_corrected = any(entry.reason != FROM_A_SHEET for entry in standing(entries))
            is_old = value not in current and value in [facts_of(e)["value"] for e in entries]
            if was_corrected and is_old and not overrules:
                result.kept.append(differing)
                continue
            result.amended.append(differing)
        else:
            result.added += 1
        writer.write(owner, slot, value, reason=act.reason or FROM_A_SHEET)


class _Places:
    """Finds the subject and the visit that each row is about."""

    def __init__(
        self, act: Act, protocol: Protocol, add: bool, may_be_erased: bool, result: ImportedValues
    ) -> None:
        self._may_be_erased = may_be_erased
        self._act, self._protocol, self._add, self._result = act, protocol, add, result
        self._by_number = {without_zeros(each.name): each.name for each in act.catalogue.subjects()}

    def of(self, rows: list[ClinicalRow]) -> Iterator[Stated]:
        """The values in one subject's rows. What has no place is noted as left out."""
        filled = [row for row in rows if row.values]
        try:
            history = self._history(filled[0].subject) if filled else None
        except _NoPlaceError as error:
            self._result.left_out += (LeftOut(r.line, r.subject, None, str(error)) for r in filled)
            return
        # In REDCap, only the row of the instrument that asks for a visit's date has it.
        days = {row.visit: row.date for row in reversed(rows) if row.visit and row.date}
        found: dict[object, Visit] = {}
        for row in filled:
            assert history is not None
            key, fields = (row.visit, row.date or days.get(row.visit or "")), self._protocol.fields
            of_subject = {s: v for s, v in row.values.items() if fields[s.field].level == "subject"}
            yield from ((row.line, history.subject, *each) for each in of_subject.items())
            if len(of_subject) == len(row.values):
                continue
            try:
                if key not in found:
                    if (visit := self._visit(history, *key)) is None:
                        history, visit = self._new_visit(history, *key)
                    found[key] = visit
            except _NoPlaceError as error:
                name = row.visit or str(row.date)
                self._result.left_out.append(LeftOut(row.line, row.subject, name, str(error)))
                continue
            of_visit = (each for each in row.values.items() if each[0] not in of_subject)
            yield from ((row.line, found[key], *each) for each in of_visit)

    def _history(self, name: str) -> History:
        if history := self._act.catalogue.find_history(name):
            if history.subject.is_withdrawn:
                raise _NoPlaceError("The subject has withdrawn.")
            return history
        if twin := self._by_number.get(without_zeros(name)):
            raise InputError(
                f"The sheet has subject {name}, and the archive {twin}. Spreadsheets drop leading "
                f"zeros: format the column as text and write {twin}. Nothing was imported."
            )
        if not self._add:
            raise _NoPlaceError("The archive has no such subject. --add adds them.")
        if self._may_be_erased:
            raise _NoPlaceError(
                "Somebody was erased from this home, which keeps no pseudonym of theirs. Delete "
                "their rows from the sheet, and then give --yes with --add."
            )
        self._result.new_subjects += 1
        return self._act.catalogue.history_of(self._act.subject(name).id)

    def _visit(self, history: History, name: str | None, day: date | None) -> Visit | None:
        visits = history.visits
        if name is None:
            assert day is not None
            near = [visit for visit in visits if visit.spans(day)]
            return _only_nearest(near, day)
        planned = schedule(history, self._protocol, date.today())
        held_as = {name_key(each.name): each.held_as for each in planned}
        held_as |= {name_key(visit.name): visit.name for visit in visits}
        own_name = held_as.get(_called(name, held_as) or "")
        visit = history.visit(own_name) if own_name else None
        if visit is None and day:
            unplanned = [v for v in visits if v.date == day and not self._protocol.planned(v.name)]
            return _only_nearest([visit for visit in unplanned if visit.scans], day)
        if visit and day and not visit.spans(day):
            raise _NoPlaceError(
                "The sheet dates the visit over a week from the archive's. Correct one of them."
            )
        return visit

    def _new_visit(
        self, history: History, name: str | None, day: date | None
    ) -> tuple[History, Visit]:
        if not (self._add and day):
            raise _NoPlaceError(
                "The subject has no such visit. --add adds it, if a column 'date' gives its day."
            )
        if day > date.today():
            raise _NoPlaceError("The visit's date is in the future.")
        planned = name and _called(name, [each.name for each in self._protocol.visits])
        visit_id = self._act.new_visit(history.subject, planned or name or day.isoformat(), day)
        self._result.new_visits += 1
        history = self._act.catalogue.history_of(history.subject.id)
        return history, next(visit for visit in history.all_visits if visit.id == visit_id)


def _called(name: str, names: Collection[str]) -> str | None:
    """The name that is meant: the same, else but for punctuation, else before REDCap cut it."""
    letters = _letters(name)
    is_cut = len(name) >= _EVENT_LETTERS - 1 and " " not in name
    for fitting in (
        [each for each in names if name_key(each) == name_key(name)],
        [each for each in names if _letters(each) == letters],
        [each for each in names if is_cut and _letters(each).startswith(letters)],
    ):
        if len(fitting) > 1:
            raise _NoPlaceError(f"The visit could be {' or '.join(fitting)}. Write it in full.")
        if fitting:
            return fitting[0]
    return None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", folded(name))


def _only_nearest(visits: list[Visit], day: date) -> Visit | None:
    if not (gaps := [abs(visit.date - day) for visit in visits]):
        return None
    if gaps.count(min(gaps)) > 1:
        raise _NoPlaceError("Two visits fit the date. Name the visit, in a column 'visit'.")
    return visits[gaps.index(min(gaps))]
