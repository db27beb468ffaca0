"""Subjects, visits and scans as their entries leave them. Pure functions of a set of entries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Any

from rascan.acquisition.archive.entries import Entry, JointEntry, ScanEntry, VisitEntry, facts_of
from rascan.acquisition.archive.facts import Facts, claims, in_order, moment_of, standing
from rascan.acquisition.history import Conflict, Grading, Subject, Visit
from rascan.acquisition.records import UNNAMED_STATION, Scan, Status

_SCAN_NEEDS = frozenset(("taking", "visit", "joint", "circumference_mm", "result", "rank_s"))
_VISIT_NEEDS = frozenset(("subject", "name", "date", "began_s"))

NOBODY = Subject("", (), "", "", "", False, None, {}, ())
"""Stands in where only a visit's own facts matter."""

_shared_grading = lru_cache(Grading)


def visit_of_scan(facts: Facts) -> str | None:
    """The visit that a scan is filed in. None if this home has only corrections of it."""
    return facts.values["visit"] if facts.values.keys() >= _SCAN_NEEDS else None


def fold_subject(ids: Sequence[str], entries: Sequence[Entry], last_visit: date | None) -> Subject:
    """One person, known by `ids`. The first, which is the smallest, gives the pseudonym."""
    plain = [entry for entry in entries if not entry.part]
    own, everyones = Facts([entry for entry in plain if entry.about == ids[0]]), Facts(plain)
    fields = _by_part(entry for entry in entries if entry.part)
    prefix, values = own.values.get("prefix", ""), everyones.values
    name = prefix + own.values["pseudonym"]
    conflicts = (
        *(each for each in own.conflicts() if each[0] == "pseudonym"),
        *(each for each in everyones.conflicts() if each[0] == "withdrawn"),
    )
    disputed = [Conflict(name, None, None, None, *each) for each in conflicts]
    return Subject(
        ids[0],
        tuple(ids),
        name,
        prefix,
        values.get("notes", ""),
        values.get("withdrawn", False),
        last_visit,
        _values(fields),
        (*disputed, *_value_conflicts(fields, name, None)),
    )


def grade_entries(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """By joint, the entries of one visit that grade it: its own, and those of its live scans."""
    _, _, joints, scans = _sorted_out(entries)
    return _grade_entries(joints, scans)


def fold_visit(
    entries: Iterable[Entry], subject: Subject, file_of: Callable[[str], str]
) -> Visit | None:
    """The visit that these entries, its own and its scans', describe. None if it has no own."""
    own, fields, joints, scans = _sorted_out(entries)
    values = own.values
    if not values.keys() >= _VISIT_NEEDS:
        return None
    name, day = values["name"], values["date"]
    conflicts = [
        Conflict(subject.name, name, None, None, fact, rivals)
        for fact, rivals in own.conflicts()
        if fact != "subject" or any(claim.value not in subject.ids for claim in rivals)
    ]
    of_joints = {joint: Facts(each) for joint, each in joints.items()}
    grades, graders, grading = {}, {}, {}
    regraded = frozenset(
        [joint for joint in joints if any("after_results" in e.facts for e in joints[joint])]
        # Void ones too, since a retake takes the grade along.
        + [facts.values["joint"] for facts in scans.values() if "after_results" in facts.values]
    )
    for joint, stating in sorted(_grade_entries(joints, scans).items()):
        kept = standing(stating)
        grading[joint] = _grading(stating, kept, of_joints.get(joint))
        grade, grader = _last_word(kept, "grade")
        if grade is not None:
            grades[joint], graders[joint] = grade, grader
        if len(kept) > 1 and (rivals := claims(kept, "grade")):
            conflicts.append(Conflict(subject.name, name, joint, None, "grade", rivals))
    named = [conflict for conflict in subject.conflicts if not conflict.is_clinical]
    placements = values.get("placements", 1)
    statuses, numbers = _statuses(scans, placements)
    conflicts += [
        Conflict(subject.name, name, scans[scan_id].values["joint"], scan_id, "place", ())
        for scan_id in (_unsettled_moves(scans, statuses) if "repeat" in statuses.values() else ())
    ]
    shared, folded = (*named, *conflicts), []
    conflicts += _value_conflicts(fields, subject.name, name)
    conflicts += [
        Conflict(subject.name, name, joint, None, *each)
        for joint, facts in of_joints.items()
        for each in facts.conflicts()
    ]
    for scan_id, facts in scans.items():
        of_scan, taking = facts.values, facts.values["taking"]
        joint, status = of_scan["joint"], statuses[scan_id]
        disputed = [conflict.fact for conflict in shared if conflict.joint in (None, joint)]
        for fact, rivals in facts.conflicts() if status != "void" else ():
            conflicts.append(Conflict(subject.name, name, joint, scan_id, fact, rivals))
            disputed.append(fact)
        if (site := taking.setup.station) == UNNAMED_STATION:
            site = facts.standing("taking")[0].station
        folded.append(
            Scan(
                setup=taking.setup,
                exposure=taking.exposure,
                result=of_scan["result"],
                circumference_mm=of_scan["circumference_mm"],
                id=scan_id,
                subject=subject.name,
                pseudonym=subject.name.removeprefix(subject.prefix),
                joint=joint,
                visit=name,
                date=day,
                taken_at=taking.taken_at,
                operator=taking.operator,
                status=status,
                void_reason=facts.standing("is_void")[0].reason if status == "void" else None,
                grade=grades.get(joint),
                grader=graders.get(joint),
                regraded=joint in regraded,
                checksum=taking.checksum,
                file=file_of(scan_id),
                subject_id=subject.id,
                visit_id=own.entries[0].about,
                taken_on=taking.date,
                retakes=of_scan.get("retakes"),
                conflicts=tuple(disputed),
                rank_s=of_scan["rank_s"],
                other_checksums=_checksums(facts) if len(facts.entries) > 1 else (),
                site=site,
                withdrawn=subject.is_withdrawn,
                placement=numbers.get(scan_id),
                doubt=of_scan.get("doubt") if status != "void" else None,
                right_finger=of_scan.get("right_finger"),
            )
        )
    moments = [scan.taken_at for scan in folded] + [e.at for e in own.standing("joints")]
    return Visit(
        id=own.entries[0].about,
        subject_id=values["subject"],
        subject=subject.name,
        name=name,
        date=day,
        began_s=values["began_s"],
        last_active=max((at for at in moments if at and at.date() == day), default=None),
        joints=values.get("joints", ()),
        placements=placements,
        set_as_baseline=values.get("is_baseline", False),
        scans=tuple(_with_fellows(folded) if placements > 1 else folded),
        grades=grades,
        grading=grading,
        regraded=regraded,
        skipped={
            joint: facts.standing("is_skipped")[-1].reason
            for joint, facts in of_joints.items()
            if facts.values.get("is_skipped")
        },
        values=_values(fields),
        conflicts=tuple(
            replace(conflict, scan=conflict.scan or _a_scan_of(conflict, folded))
            for conflict in conflicts
        ),
    )


def _grading(given: list[Entry], kept: list[Entry], of_joint: Facts | None) -> Grading:
    """From the entries that grade one joint, of which `kept` are those that stand."""
    by_graders = [entry for entry in given if "settles" not in entry.facts]
    has_settling = len(by_graders) < len(given)
    return _shared_grading(
        *_last_word(standing(by_graders) if has_settling else kept, "grade"),
        *_last_word(of_joint.standing("second_grade") if of_joint else [], "second_grade"),
        has_settling and any("settles" in entry.facts for entry in kept),
    )


def _last_word(entries: Sequence[Entry], fact: str) -> tuple[int | None, str | None]:
    """The grade that the last of the entries gives, and its grader."""
    return (facts_of(entries[-1])[fact], grader_of(entries[-1])) if entries else (None, None)


def grader_of(entry: Entry) -> str | None:
    """Who gave the entry's grade."""
    name: str | None = facts_of(entry).get("grader", entry.by)
    return name


def _checksums(scan: Facts) -> tuple[str, ...]:
    taken = (facts_of(entry)["taking"].checksum for entry in scan.standing("taking")[:-1])
    return (*taken, *(facts_of(e)["unnamed_checksum"] for e in scan.standing("unnamed_checksum")))


def _by_part(entries: Iterable[Entry]) -> dict[str, Facts]:
    parts = defaultdict(list)
    for entry in entries:
        parts[entry.part].append(entry)
    return {part: Facts(parts[part]) for part in sorted(parts)}


def _values(fields: Mapping[str, Facts]) -> dict[str, Any]:
    found = {field: facts.values.get("value") for field, facts in fields.items()}
    return {field: value for field, value in found.items() if value is not None}


def _value_conflicts(
    fields: Mapping[str, Facts], subject: str, visit: str | None
) -> list[Conflict]:
    return [
        Conflict(subject, visit, None, None, field, rivals, is_clinical=True)
        for field, facts in fields.items()
        for _, rivals in facts.conflicts()
    ]


def _sorted_out(
    entries: Iterable[Entry],
) -> tuple[Facts, dict[str, Facts], dict[str, list[Entry]], dict[str, Facts]]:
    """A visit's own facts, its clinical fields', the entries about each joint, and each scan's."""
    own: list[Entry] = []
    joints: dict[str, list[Entry]] = defaultdict(list)
    scans: dict[str, list[Entry]] = defaultdict(list)
    for entry in in_order(entries):
        if type(entry) is ScanEntry:
            scans[entry.about].append(entry)
        elif type(entry) is JointEntry:
            joints[entry.part].append(entry)
        elif type(entry) is VisitEntry:
            own.append(entry)
    by_scan = {scan_id: Facts(each) for scan_id, each in scans.items()}
    in_time = sorted(by_scan, key=lambda each: moment_of(by_scan[each].standing("taking")[0]))
    plain, fields = Facts([e for e in own if not e.part]), _by_part(e for e in own if e.part)
    return plain, fields, joints, {scan_id: by_scan[scan_id] for scan_id in in_time}


def _grade_entries(
    joints: Mapping[str, list[Entry]], scans: Mapping[str, Facts]
) -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = defaultdict(list)
    for joint, entries in joints.items():
        found[joint] += (entry for entry in entries if "grade" in entry.facts)
    for facts in scans.values():
        if "grade" in facts.values and not facts.values.get("is_void"):
            found[facts.values["joint"]] += [e for e in facts.entries if "grade" in e.facts]
    return found


def _statuses(
    scans: Mapping[str, Facts], placements: int
) -> tuple[dict[str, Status], dict[str, int]]:
    """Each scan's status, and the number of each that is one of the planned placements."""
    statuses: dict[str, Status] = {}
    numbers: dict[str, int] = {}
    good: dict[str, int] = {}
    for scan_id in sorted(scans, key=lambda each: scans[each].values["rank_s"]):
        values = scans[scan_id].values
        if values.get("is_void"):
            statuses[scan_id] = "void"
        elif not values["result"].ok:
            statuses[scan_id] = "refused"
        else:
            good[values["joint"]] = number = good.get(values["joint"], 0) + 1
            statuses[scan_id] = "accepted" if number == 1 else "repeat"
            if number <= placements:
                numbers[scan_id] = number
    return statuses, numbers


def _unsettled_moves(scans: Mapping[str, Facts], statuses: Mapping[str, Status]) -> Iterator[str]:
    """The scans that were moved onto a joint which, unknown to the mover, another home had filled.

    A move onto a joint that was known to be taken has been given its rank there.
    """
    arrivals = [
        max((*facts.standing("visit"), *facts.standing("joint")), key=moment_of)
        for scan_id, facts in scans.items()
        if statuses[scan_id] in ("accepted", "repeat")
    ]
    first_at: dict[str, Entry] = {}
    for arrival in in_order(arrivals):
        facts = scans[arrival.about]
        first = first_at.setdefault(facts.values["joint"], arrival)
        is_move = "taking" not in arrival.facts and arrival.via != "format 1"
        is_ranked = facts.standing("rank_s")[-1].at > arrival.at
        if is_move and first.station != arrival.station and not is_ranked:
            yield arrival.about


def _with_fellows(scans: Sequence[Scan]) -> Iterator[Scan]:
    placed = defaultdict(list)
    for scan in scans:
        if scan.placement:
            placed[scan.joint].append(scan)
    for scan in scans:
        fellows = tuple(s for s in placed[scan.joint] if s is not scan) if scan.placement else ()
        yield replace(scan, fellows=fellows) if fellows else scan


def _a_scan_of(conflict: Conflict, scans: Sequence[Scan]) -> str | None:
    """A scan through which `rascan amend` can settle it."""
    fitting = [scan for scan in scans if conflict.joint in (None, scan.joint)]
    return min(fitting, key=lambda scan: scan.status != "accepted").id if fitting else None
