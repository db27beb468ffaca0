"""One user's act: the entries that are kept together or not at all."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from blake3 import blake3

from rascan.acquisition.archive import entries
from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.archive.entries import Entry, facts_of
from rascan.acquisition.archive.facts import Facts, standing
from rascan.acquisition.archive.folding import grade_entries, grader_of
from rascan.acquisition.archive.hiding import could_be_seen
from rascan.acquisition.archive.ledger import Ledger
from rascan.acquisition.archive.tombstones import Tombstones
from rascan.acquisition.author import AUTHOR, signature
from rascan.acquisition.fields import name_key
from rascan.acquisition.history import Subject, Visit
from rascan.acquisition.protocol import Protocol
from rascan.core.errors import InputError

_TICK = timedelta(microseconds=1)


class UnexplainedChangeError(InputError):
    """A change of a grade that would be taken with a name and a reason."""


@dataclass
class Act:
    """Made by `Archive.act`. Every entry of this home is written through one."""

    ledger: Ledger
    catalogue: Catalogue
    station: str
    by: str | None = None
    reason: str | None = None
    protocol: Callable[[], Protocol] = field(default=Protocol, kw_only=True)
    has_users: Callable[[], bool] = field(default=lambda: False, kw_only=True)
    written: int = field(default=0, init=False)
    _last_at: datetime | None = field(default=None, init=False)

    def add(
        self, kind: type[Entry], about: str, facts: dict[str, object], **envelope: object
    ) -> Entry:
        """Write one entry as it is. `envelope` may give its `part`, `replaces`, `by` or `at`."""
        author, now = AUTHOR.get(), datetime.now().astimezone()
        self._last_at = max(now, self._last_at + _TICK) if self._last_at else now
        usual = {"id": entries.new_id(), "at": self._last_at, "by": self.by, "reason": self.reason}
        signed = {"by": author.name} if author.name else {}
        entry = kind.of(
            **usual | envelope | signed,
            station=self.station,
            via=author.via,
            about=about,
            facts=facts,
        )
        self.ledger.write(entry)
        self.written += 1
        return entry

    def state(
        self, kind: type[Entry], about: str | Sequence[str], part: str = "", **facts: object
    ) -> None:
        """Make each fact so, unless it is so beyond dispute. A subject may have several ids."""
        ids = [about] if isinstance(about, str) else about
        known = Facts(
            [e for e in self.catalogue.entries_of(*ids) if (type(e), e.part) == (kind, part)]
        )
        for fact, value in facts.items():
            earlier = known.standing(fact)
            if not earlier or any(facts_of(entry)[fact] != value for entry in earlier):
                self.add(kind, ids[0], {fact: value}, part=part, replaces=_ids(earlier))

    def choose(self, what: str, value: object) -> None:
        self.add(entries.ChoiceEntry, what, {"value": value})

    def note(self, event: str, detail: object = None, **envelope: object) -> None:
        self.add(entries.EventEntry, event, {"value": detail}, **envelope)

    def has_erasures(self) -> bool:
        """Whether anybody has been erased, here or at a site whose bundle has come."""
        return bool(Tombstones.of(self.ledger))

    def subject(self, name: str) -> Subject:
        """The subject of that pseudonym, who is added if there is none."""
        if self.catalogue.find_subject(name) is None:
            self.add(entries.SubjectEntry, entries.new_id(), {"pseudonym": name})
        return self.catalogue.subject(name)

    def new_visit(
        self, subject: Subject, name: str, day: date, began_s: float | None = None
    ) -> str:
        """Add a visit, and return its id."""
        # Two stations that begin the same visit of a subject whom they share arrive at one id.
        visit_id = blake3(f"{subject.id} {day} {name_key(name)}".encode()).hexdigest(12)
        is_erased = visit_id in Tombstones.of(self.ledger)  # after it went to somebody else
        if is_erased or self.ledger.entries("thing = ? LIMIT 1", visit_id):
            visit_id = entries.new_id()
        facts = {"subject": subject.id, "name": name, "date": day}
        self.add(entries.VisitEntry, visit_id, facts | {"began_s": began_s or time.time()})
        return visit_id

    def plan_placements(self, visit_id: str, visit: Visit | None) -> None:
        """Give a visit the protocol's placements, unless it has begun. It is None if it is new."""
        if visit and visit.scans:
            return
        if (planned := self.protocol().placements) != (visit.placements if visit else 1):
            self.state(entries.VisitEntry, visit_id, placements=planned)

    def grades_given(self, visit: Visit) -> dict[str, list[Entry]]:
        """By joint, the entries that grade it at this visit."""
        about = self.catalogue.entries_of(visit.id, *(scan.id for scan in visit.scans))
        return grade_entries(entry for entry in about if entry.kind != "verdict")

    def grade(
        self,
        visit: Visit,
        joint: str,
        grade: int | None,
        scan_id: str | None = None,
        *,
        settles: bool = False,
    ) -> None:
        """Make it the joint's grade. One that came with scan `scan_id` stays that scan's."""
        visit.check_has(joint)
        given = self.grades_given(visit).get(joint, [])
        now = standing(given)
        is_so = now and all(facts_of(entry)["grade"] == grade for entry in now)
        is_same_word = is_so and now[-1].by == signature(self.by)
        if is_same_word and (not settles or "settles" in now[-1].facts):
            return
        facts: dict[str, object] = {"grade": grade}
        if self.changes_seen_grade(visit, joint, grade):
            self.check_change(visit, joint)
            facts["after_results"] = True
        if settles or (AUTHOR.get().role == "investigator" and grade is not None):
            facts["settles"] = True
        replaces = differing(given, grade)
        if "settles" not in facts and any(entry.about == scan_id for entry in now):
            self.add(entries.ScanEntry, str(scan_id), facts, replaces=replaces)
        else:
            self.add(entries.JointEntry, visit.id, facts, part=joint, replaces=replaces)

    def prefer_grade(
        self, visit: Visit, joint: str, grade: int | None, before: Visit | None = None
    ) -> None:
        """Of the grades that a move has brought together, let this one count, as its grader's.

        `before` is the visit as it was, if this may be another grade than it had.
        """
        given = self.grades_given(visit)[joint]
        *_, chosen = (entry for entry in given if facts_of(entry)["grade"] == grade)
        facts: dict[str, object] = {"grade": grade, "grader": grader_of(chosen)}
        if "settles" in chosen.facts:
            facts["settles"] = True
        if before and self.changes_seen_grade(before, joint, grade):
            facts["after_results"] = True
        self.add(entries.JointEntry, visit.id, facts, part=joint, replaces=differing(given, grade))

    def changes_seen_grade(self, visit: Visit, joint: str, grade: int | None) -> bool:
        """Whether this grade would take another's place, after the results could be seen."""
        if joint in visit.grades:
            is_other = visit.grades[joint] != grade
        else:  # the earlier one may have been voided with its scan
            void = [s.id for s in visit.scans if s.joint == joint and s.status == "void"]
            gone = self.catalogue.entries_of(*void) if void else []
            is_other = any(facts_of(e).get("grade") not in (None, grade) for e in gone)
        return is_other and could_be_seen(self.catalogue, visit, self.protocol(), self.station)

    def check_change(self, visit: Visit, joint: str, remedy: str = "") -> None:
        """Refuse to change a grade in sight of the results, without saying who does and why.

        A home with neither blinding nor users takes the change without, as release 0.1.0 did.
        """
        protocol, name = self.protocol(), signature(self.by)
        if (name and self.reason) or not (protocol.blinded or self.has_users()):
            return
        if could_be_seen(self.catalogue, visit, protocol, self.station):
            lacking = "a reason" if name else "a name and a reason"
            raise UnexplainedChangeError(
                f"The results of visit {visit.name} of {visit.subject} could be seen, so a change "
                f"of the grade of {joint} needs {lacking}. {remedy}".rstrip()
            )


def differing(given: Iterable[Entry], grade: int | None) -> tuple[str, ...]:
    """What a new grade replaces: every other value, so that none returns when a scan is voided."""
    return _ids(entry for entry in given if facts_of(entry)["grade"] != grade)


def _ids(earlier: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(entry.id for entry in earlier)
