"""How a study stands: who is enrolled, what is due, and what is missing."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.protocols import Difference
from rascan.acquisition.followup.trail import open_conflicts
from rascan.acquisition.history import History, Visit
from rascan.acquisition.protocol import Protocol
from rascan.acquisition.schedule import ScheduledVisit, State, schedule
from rascan.acquisition.study.quality import UNNAMED, Quality, QualityTally, is_unchecked
from rascan.core.plain import number_of
from rascan.core.progress import Progress, no_progress

Kind = Literal[
    "enrolled",
    "withdrawn",
    "held",
    "out_of_window",
    "upcoming",
    "due",
    "overdue",
    "missed",
    "missing_joints",
    "skipped_joints",
    "missing_placements",
    "missing_tapes",
    "missing_grades",
    "refused",
    "unchecked",
    "conflicts",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
_KIND_OF_STATE: Mapping[State, Kind] = dict(zip(get_args(State), KINDS[2:], strict=False))
VISIT_KINDS = tuple(_KIND_OF_STATE.values())


@dataclass(frozen=True)
class Case:
    """What is behind a count. One with joints counts once for each."""

    site: str | None
    subject: str
    visit: str | None = None
    date: datetime.date | None = None
    joints: tuple[str, ...] = ()
    detail: str = ""
    planned: str | None = None
    """The visit of the protocol that it is about. `visit` names one of the archive."""
    operator: str | None = None
    scan: str | None = None

    @property
    def count(self) -> int:
        return len(self.joints) or 1


@dataclass(frozen=True)
class StudyStatus:
    today: datetime.date
    counts: dict[Kind, int]
    sites: dict[str, dict[Kind, int]]
    """A subject is of the site of their first scan."""
    visits: dict[str, dict[Kind, int]]
    """By visit of the protocol."""
    quality: list[Quality]
    cases: dict[Kind, list[Case]]
    protocol_differences: list[Difference]


def study_status(
    archive: Archive, today: datetime.date | None = None, progress: Progress = no_progress
) -> StudyStatus:
    """The study's status, in one pass. Hidden scans count for all but the repeatability."""
    today, protocol, tally = today or datetime.date.today(), archive.protocol, QualityTally()
    cases: dict[Kind, list[Case]] = {kind: [] for kind in KINDS}
    total = archive.view.history_count()
    for done, history in enumerate(archive.view.histories(), 1):
        for kind, case in _cases_of(history, protocol, today):
            cases[kind].append(case)
        for visit in history.visits:
            tally.add(visit)
        cases["conflicts"] += (
            Case(history.site, each.subject, each.visit, detail=each.text, scan=each.scan)
            for each in open_conflicts(archive.view, history)
        )
        progress(done, total)
    for kind in ("upcoming", "due", "overdue"):
        cases[kind].sort(key=lambda case: case.date or today)
    sites = sorted({case.site for found in cases.values() for case in found if case.site})
    return StudyStatus(
        today,
        {kind: sum(case.count for case in found) for kind, found in cases.items()},
        _counts(cases, "site", sites, KINDS),
        _counts(cases, "planned", [visit.name for visit in protocol.visits], VISIT_KINDS),
        tally.rows(),
        cases,
        archive.protocols.differences(),
    )


def _counts(
    cases: Mapping[Kind, list[Case]], by: str, groups: Iterable[str], kinds: tuple[Kind, ...]
) -> dict[str, dict[Kind, int]]:
    counts = Counter[tuple[str, Kind]]()
    for kind in kinds:
        for case in cases[kind]:
            counts[getattr(case, by), kind] += case.count
    return {group: {kind: counts[group, kind] for kind in kinds} for group in groups}


def _cases_of(
    history: History, protocol: Protocol, today: datetime.date
) -> Iterator[tuple[Kind, Case]]:
    site, subject = history.site, history.subject
    scanned = [visit for visit in history.visits if visit.scans]
    since, mark = scanned[0].date if scanned else None, "Has withdrawn." * subject.is_withdrawn
    enrolment = Case(site, subject.name, date=since, detail=mark)
    yield "enrolled", enrolment
    if subject.is_withdrawn:
        yield "withdrawn", enrolment
    planned = schedule(history, protocol, today)
    for each in planned:
        day, detail = each.held_on or each.planned_on, _timing(each, today)
        case = Case(site, subject.name, each.held_as, day, (), detail, each.name)
        yield _KIND_OF_STATE[each.state], case
    # Joints that nobody chose are only a default, and their absence is no gap.
    usual = protocol.joints if "joints" in protocol.model_fields_set else ()
    held, has_baseline = {each.held_as for each in planned}, False
    for visit in history.visits:
        is_live = any(scan.status != "void" for scan in visit.scans)
        if not subject.is_withdrawn and (is_live or visit.name in held):
            for kind, joints in _gaps(visit, visit.joints or usual, protocol.graders).items():
                reasons = dict.fromkeys(filter(None, map(visit.skipped.get, joints)))
                if joints:
                    where = (site, subject.name, visit.name, visit.date)
                    yield kind, Case(*where, tuple(joints), " ".join(reasons))
        yield from _faulty_scans(visit)
        if visit.accepted and (visit.set_as_baseline or not has_baseline):
            usual, has_baseline = tuple(visit.accepted), True


def _gaps(visit: Visit, expected: tuple[str, ...], graders: int) -> dict[Kind, list[str]]:
    placed = visit.placed
    absent = [joint for joint in expected if joint not in placed]
    short = [joint for joint, scans in placed.items() if len(scans) < visit.placements]
    return {
        "missing_joints": [joint for joint in absent if joint not in visit.skipped],
        "skipped_joints": [j for j in visit.skipped if j in short or j not in placed],
        "missing_placements": [joint for joint in short if joint not in visit.skipped],
        "missing_tapes": [
            joint for joint, scans in placed.items() if not any(s.circumference_mm for s in scans)
        ],
        "missing_grades": visit.lacking_grades(graders),
    }


def _faulty_scans(visit: Visit) -> Iterator[tuple[Kind, Case]]:
    for scan in visit.scans:
        faults: dict[Kind, str] = {}
        if not scan.result.ok:
            faults["refused"] = " ".join(scan.result.problems)
        if is_unchecked(scan):
            faults["unchecked"] = f"Daily check: {scan.result.basis.daily_check}."
        for kind, detail in faults.items():
            where = (scan.site, scan.subject, visit.name, visit.date, (scan.joint,))
            yield kind, Case(*where, detail, operator=scan.operator or UNNAMED, scan=scan.id)


def _timing(visit: ScheduledVisit, today: datetime.date) -> str:
    window, day = f"The window is {visit.opens} to {visit.closes}", visit.held_on or today
    if visit.state not in ("out of window", "overdue"):
        return f"{window}."
    days, side = (day - visit.closes).days, "late"
    if day < visit.opens:
        days, side = (visit.opens - day).days, "early"
    return f"{window}: {number_of(days, 'day')} {side}."
