"""Entering new scans: each in its visit, behind those of its joint, and with its grade."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from rascan.acquisition.archive.act import Act
from rascan.acquisition.archive.entries import (
    Entry,
    JointEntry,
    ScanEntry,
    Taking,
    VisitEntry,
    facts_of,
)
from rascan.acquisition.archive.facts import standing
from rascan.acquisition.fields import name_key
from rascan.acquisition.history import LONGEST_VISIT, History, Visit
from rascan.acquisition.records import Scan, ScanRecord
from rascan.acquisition.schedule import usual_joints

RANK_STEP_S = 1e-3


@dataclass
class _Place:
    """One joint at one visit, as far as a new scan needs to know it."""

    last_rank_s: float = 0.0
    graded: defaultdict[int | None, list[Entry]] = field(default_factory=lambda: defaultdict(list))


class Filing:
    """Lasts for one act. It reads each subject once, so that many scans cost no more each."""

    def __init__(self, act: Act) -> None:
        self._act = act
        self._histories: dict[str, History] = {}
        self._begun: dict[tuple[str, str], tuple[str, date]] = {}
        self._places = defaultdict[tuple[str, str], _Place](_Place)
        self._read: set[str] = set()

    def history(self, subject: str) -> History:
        """The subject's, as it was before this filing. A new subject is added."""
        if (key := name_key(subject)) not in self._histories:
            self._histories[key] = self._act.catalogue.history_of(self._act.subject(subject).id)
        return self._histories[key]

    def enter(self, record: ScanRecord, checksum: str) -> None:
        """Enter a scan whose file is stored: in the visit that its label names."""
        label = record.label
        visit = self.history(label.subject).visit_for(label.visit, record.date)
        visit_id = self._known(visit) if visit else self._new_visit(record)
        place = self._places[visit_id, label.joint]
        # A clock that was put back must not let a scan displace the one that was accepted.
        taken_s = record.taken_at.timestamp() if record.taken_at else 0.0
        place.last_rank_s = rank_s = max(taken_s, place.last_rank_s + RANK_STEP_S)
        facts: dict[str, object] = {
            "taking": taking_of(record, checksum),
            "visit": visit_id,
            "joint": label.joint,
            "circumference_mm": label.circumference_mm,
            "result": record.result,
            "rank_s": rank_s,
        }
        if retaken := _retaken(record, visit):
            facts |= {"retakes": retaken.id, "rank_s": retaken.rank_s, **_grade_of(retaken, place)}
        if record.grade is not None:
            facts |= {"grade": record.grade, "grader": record.grader}
            if visit and self._act.changes_seen_grade(visit, label.joint, record.grade):
                facts["after_results"] = True
        others = (each for grade, each in place.graded.items() if grade != facts.get("grade"))
        replaces = [entry.id for each in others for entry in each] if "grade" in facts else []
        entry = self._act.add(ScanEntry, record.id, facts, replaces=replaces, by=record.operator)
        if "grade" in facts:
            place.graded[facts_of(entry)["grade"]].append(entry)
        if retaken:
            void = {"reason": record.reason, "by": record.operator}
            self._act.add(ScanEntry, retaken.id, {"is_void": True}, **void)
        elif visit and label.joint in visit.skipped and record.result.ok:
            self._act.state(JointEntry, visit_id, label.joint, is_skipped=False)

    def _known(self, visit: Visit) -> str:
        if visit.id not in self._read:
            self._read.add(visit.id)
            self._act.plan_placements(visit.id, visit)
            for scan in visit.scans:
                place = self._places[visit.id, scan.joint]
                place.last_rank_s = max(place.last_rank_s, scan.rank_s)
            for joint, given in self._act.grades_given(visit).items():
                for entry in given:
                    self._places[visit.id, joint].graded[facts_of(entry)["grade"]].append(entry)
        return visit.id

    def _new_visit(self, record: ScanRecord) -> str:
        subject, name = self.history(record.label.subject).subject, record.label.visit
        begun = self._begun.get(key := (subject.id, name_key(name)))
        if begun is None or abs(begun[1] - record.date) > LONGEST_VISIT:
            began_s = record.taken_at.timestamp() if record.taken_at else None
            begun = (self._act.new_visit(subject, name, record.date, began_s), record.date)
            self._begun[key] = begun
            self._act.plan_placements(begun[0], None)
            self._plan_blinded_joints(begun[0], record)
        return begun[0]

    def _plan_blinded_joints(self, visit_id: str, record: ScanRecord) -> None:
        """Plan the joints of a visit that a scan begins, as if it had been opened at the bench.

        Otherwise its first graded joint would be shown while the others are yet to be graded.
        """
        if record.taken_at and record.date == date.today():
            protocol = self._act.protocol()
            if protocol.blinded and "joints" in protocol.model_fields_set:
                joints = usual_joints(self.history(record.label.subject), protocol)
                self._act.state(VisitEntry, visit_id, joints=joints)


def taking_of(record: ScanRecord, checksum: str) -> Taking:
    fixed = {name: getattr(record, name) for name in Taking.model_fields if name != "checksum"}
    return Taking(**fixed, checksum=checksum)


def _retaken(record: ScanRecord, visit: Visit | None) -> Scan | None:
    """The scan that this one takes the place of. One that cannot be measured replaces none."""
    earlier = visit.by_id.get(record.retakes or "") if visit and record.result.ok else None
    is_there = earlier and earlier.status != "void" and earlier.joint == record.label.joint
    return earlier if is_there else None


def _grade_of(retaken: Scan, place: _Place) -> dict[str, object]:
    """The grade that came with a scan, which its retake keeps: it is the same joint."""
    given = standing([entry for each in place.graded.values() for entry in each])
    if retaken.grade is not None and any(entry.about == retaken.id for entry in given):
        return {"grade": retaken.grade, "grader": retaken.grader}
    return {}
