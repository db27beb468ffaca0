"""A subject and their visits, as they stand today."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

from rascan.acquisition.fields import name_key
from rascan.acquisition.records import Scan
from rascan.core.errors import InputError, NotFoundError

LONGEST_VISIT = timedelta(days=7)
"""A joint that was missed can be scanned some days later."""
RUNS_ON = timedelta(hours=4)
"""How long after its day's last activity a visit may go on past midnight."""


@dataclass(frozen=True)
class Claim:
    """One of the values in a conflict."""

    value: Any
    by: str | None
    station: str
    at: datetime


@dataclass(frozen=True)
class Conflict:
    """A fact that was stated in two ways, neither in knowledge of the other."""

    subject: str
    visit: str | None
    joint: str | None
    scan: str | None
    """The scan that it is about, or one through which it can be amended."""
    fact: str
    claims: tuple[Claim, ...]
    is_clinical: bool = False
    """Whether `fact` names a clinical value, which no verdict rests on."""


@dataclass(frozen=True)
class Subject:
    id: str
    ids: tuple[str, ...]
    """One from each station that enrolled this person, beginning with `id`."""
    name: str
    prefix: str
    """What this home puts before another site's pseudonym. It is part of `name`."""
    notes: str
    is_withdrawn: bool
    last_visit: date | None
    values: Mapping[str, Any]
    """By clinical field."""
    conflicts: tuple[Conflict, ...]

    def check_takes_scans(self) -> None:
        if self.is_withdrawn:
            raise InputError(f"{self.name} has withdrawn from the study, and takes no new scans.")

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "withdrawn": self.is_withdrawn,
            "notes": self.notes,
            "last_visit": self.last_visit,
            "values": self.values,
        }


@dataclass(frozen=True)
class Grading:
    """One joint's grades at one visit, as the graders gave them."""

    first: int | None = None
    first_by: str | None = None
    second: int | None = None
    second_by: str | None = None
    is_settled: bool = False
    """Whether an investigator's grade counts in place of the first."""

    @property
    def differs(self) -> bool:
        """Whether there is a difference to settle."""
        return not self.is_settled and len({self.first, self.second} - {None}) == 2


@dataclass(frozen=True)
class Visit:
    """One subject's occasion."""

    id: str
    subject_id: str
    subject: str
    name: str
    date: date
    began_s: float
    last_active: datetime | None
    """When it was last opened or scanned on its own day."""
    joints: tuple[str, ...]
    """Those planned; empty if the visit was never opened at the bench."""
    placements: int
    """How many were planned for each joint, when the visit began."""
    set_as_baseline: bool
    scans: tuple[Scan, ...]
    grades: Mapping[str, int]
    grading: Mapping[str, Grading]
    regraded: frozenset[str]
    """The joints whose grade was changed after the visit's results could be seen."""
    skipped: Mapping[str, str | None]
    """By joint, the reason why it was not scanned."""
    values: Mapping[str, Any]
    """By clinical field, and for a joint's by `field@joint`."""
    conflicts: tuple[Conflict, ...]

    @cached_property
    def by_id(self) -> Mapping[str, Scan]:
        return {scan.id: scan for scan in self.scans}

    @cached_property
    def accepted(self) -> Mapping[str, Scan]:
        """The scan that counts, by joint."""
        return {scan.joint: scan for scan in self.scans if scan.status == "accepted"}

    @cached_property
    def placed(self) -> Mapping[str, tuple[Scan, ...]]:
        """The scans whose mean is each joint's reading, by joint. The accepted one is the first."""
        found = defaultdict[str, tuple[Scan, ...]](tuple)
        for scan in sorted(self.scans, key=lambda scan: scan.placement or 0):
            if scan.placement:
                found[scan.joint] += (scan,)
        return dict(found)

    def lacking_grades(self, graders: int) -> list[str]:
        """The scanned joints that have no grade or, with two graders, no second one."""
        return [
            joint
            for joint in self.accepted
            if joint not in self.grades
            or (graders > 1 and self.grading.get(joint, Grading()).second is None)
        ]

    @property
    def next_joint(self) -> str | None:
        """The first planned joint that lacks a placement, and has not been skipped."""
        lacking = (j for j in self.joints if len(self.placed.get(j, ())) < self.placements)
        return next((joint for joint in lacking if joint not in self.skipped), None)

    @property
    def is_empty(self) -> bool:
        return not (self.scans or self.values)

    @property
    def is_shown(self) -> bool:
        """Whether it is listed. One that was opened by mistake, or has been emptied, is not."""
        return not self.is_empty or (bool(self.joints) and self.is_current)

    @property
    def is_current(self) -> bool:
        """Whether it is today's, or yesterday's that has run on past midnight."""
        return self.is_current_at(datetime.now().astimezone())

    def is_current_at(self, now: datetime) -> bool:
        is_running = self.last_active is not None and now - self.last_active < RUNS_ON
        return self.date == now.date() or (is_running and self.date < now.date())

    def is_named(self, name: str) -> bool:
        return name_key(name) == name_key(self.name)

    def spans(self, day: dt.date) -> bool:
        """Whether a scan of that day can belong to it."""
        return abs(day - self.date) <= LONGEST_VISIT

    def check_has(self, joint: str) -> None:
        """Refuse a grade for a joint that is no part of the visit: it is a slip of the hand."""
        known = dict.fromkeys([*self.joints, *(scan.joint for scan in self.scans), *self.grades])
        if joint not in known:
            raise InputError(
                f"{joint} was neither planned nor scanned at visit {self.name} of {self.subject}. "
                f"Its joints: {', '.join(known) or 'none'}."
            )

    def name_taken(self, day: dt.date) -> InputError:
        """The refusal of a scan under this visit's name, on a day that it does not span."""
        return InputError(
            f"Visit {self.name} of {self.subject} was on {self.date}, and this scan is of {day}. "
            "Give its visit another name."
        )

    def to_json(self) -> dict[str, Any]:
        shown = ("id", "subject", "name", "date", "joints", "set_as_baseline", "is_current")
        return {name: getattr(self, name) for name in shown}


@dataclass(frozen=True)
class History:
    subject: Subject
    all_visits: tuple[Visit, ...]
    """Earliest first, and with those that have nothing in them."""

    @cached_property
    def visits(self) -> tuple[Visit, ...]:
        """Those that are shown."""
        return tuple(visit for visit in self.all_visits if visit.is_shown)

    @property
    def scans(self) -> Iterator[Scan]:
        return (scan for visit in self.visits for scan in visit.scans)

    @property
    def site(self) -> str | None:
        """The site of the subject's first accepted scan."""
        return next((s.site for v in self.visits for s in v.accepted.values()), None)

    @cached_property
    def _by_name(self) -> Mapping[str, list[Visit]]:
        found = defaultdict(list)
        for visit in self.all_visits:
            found[name_key(visit.name)].append(visit)
        return found

    @property
    def namesakes(self) -> list[list[Visit]]:
        """Each group of visits that have come, from different homes, under one name."""
        filled = ([v for v in visits if not v.is_empty] for visits in self._by_name.values())
        return [visits for visits in filled if len(visits) > 1]

    @property
    def conflicts(self) -> list[Conflict]:
        twins = [
            Conflict(
                self.subject.name, visit.name, None, next(iter(visit.by_id), None), "namesake", ()
            )
            for visits in self.namesakes
            for visit in visits
        ]
        own = (conflict for v in self.visits if not v.is_empty for conflict in v.conflicts)
        return [*self.subject.conflicts, *own, *twins]

    def visit(self, name: str) -> Visit:
        """The visit of that name: the latest, and one with scans before one without."""
        if named := self._by_name.get(name_key(name)):
            return max(reversed(named), key=lambda visit: not visit.is_empty)
        names = ", ".join(visit.name for visit in self.visits) or "none"
        raise NotFoundError(f"Subject {self.subject.name} has no visit {name!r}. Visits: {names}.")

    def visit_for(self, name: str, day: date) -> Visit | None:
        """The visit that takes a scan of that day under that name; None if it would be a new one.

        A name that an occasion of another date has is refused: the scan would count as its repeat.
        """
        named = self._by_name.get(name_key(name), [])
        fitting = [
            visit
            for visit in named
            if visit.spans(day)
            and (not visit.is_empty or visit.grades or visit.date == day or visit.is_current)
        ]
        if fitting:
            return max(reversed(fitting), key=lambda visit: not visit.is_empty)
        if other := next((visit for visit in named if not visit.is_empty), None):
            raise other.name_taken(day)
        return None
