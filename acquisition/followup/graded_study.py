"""An archive's graded pairs of visits, as a study to evaluate and train on."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.followup.comparability import averaged, obstacles
from rascan.acquisition.followup.pairing import Pairing
from rascan.acquisition.followup.pairs import change_between
from rascan.acquisition.history import History
from rascan.acquisition.protocol import Protocol, Slot
from rascan.acquisition.records import Scan, repeat_groups
from rascan.classify import Study
from rascan.core.errors import InputError

GRADE = "grade"
_GRADES_SPAN = 3
_ORDER_OF_VISITS = ("subject", "date", "is_baseline", "namesake")


def graded_study(
    records: Catalogue, label: str | None = None, protocol: Protocol | None = None
) -> Study:
    """The study of the real scans. Only an archive with none gives its simulated ones.

    `label` names a joint's field of the `protocol`, to learn from in place of the grade.
    """
    scale, step = _scale(label or GRADE, protocol or Protocol())
    if not records.count():
        raise InputError("The archive has no scans yet. Take or import some, with their grades.")
    is_real = records.has_real_scans()
    pairs, changes, repeats, repeat_patients, left_out = [], [], [], [], Counter[str]()
    for history in records.histories():
        marks = _marks(history, scale)
        if history.subject.is_withdrawn:
            left_out.update("withdrawn" for _ in _pairs(history, marks, scale))
            continue
        # A visit whose date or subject is in dispute may be the wrong baseline for the others.
        is_unsettled = any(c.fact in _ORDER_OF_VISITS for c in history.conflicts)
        usable = (s for s in history.scans if s.setup.is_real == is_real and not s.conflicts)
        repeats += (groups := repeat_groups(usable))
        repeat_patients += [history.subject.name] * len(groups)
        disputed = {(conflict.visit, conflict.fact) for conflict in history.conflicts}
        for before, after in _pairs(history, marks, scale):
            sides = {(scan.visit, str(Slot(scale, scan.joint))) for scan in (before, after)}
            lack = None if before.id in marks and after.id in marks else f"missing {scale}"
            if is_unsettled or sides & disputed:
                left_out["in conflict"] += 1
            elif reason := _unfitness(before, after, is_real, lack):
                left_out[reason] += 1
            else:
                pairs.append((before, after))
                changes.append(marks[after.id] - marks[before.id])
    return Study(
        changes=[change_between(*pair) for pair in pairs],
        improved=[change <= -step / 2 for change in changes],
        patients=[followup.subject for _, followup in pairs],
        repeats=repeats,
        repeat_patients=repeat_patients,
        simulated=not is_real,
        left_out=dict(left_out),
        notes=_regraded_note(pairs) if scale == GRADE else (),
        grade_changes=changes,
        visits=[followup.visit for _, followup in pairs],
        joints=[followup.joint for _, followup in pairs],
        sites=[followup.site for _, followup in pairs],
        scan_ids=[_ids(*pair) for pair in pairs],
        scale=scale,
        step=step,
    ).at_one_wavelength()


def _scale(label: str, protocol: Protocol) -> tuple[str, float]:
    """The field's declared name, and how much of it amounts to one grade."""
    if label.lower() == GRADE:
        return GRADE, 1.0
    field = protocol.fields[name := protocol.field_named(label)]
    if field.level != "joint" or not field.is_numeric:
        raise InputError(
            f"A model learns from a number that is given to each joint, and {name} is declared "
            f'with level = "{field.level}" and type = "{field.type}".'
        )
    if field.range is None:
        raise InputError(
            f"Give [study.fields.{name}] the range of its scale, like range = [0, 3]. "
            "It says how large a change counts."
        )
    return name, (field.range[1] - field.range[0]) / _GRADES_SPAN


def _marks(history: History, scale: str) -> dict[str, float]:
    """Each accepted scan's value on the scale, by scan id, where its joint has one."""
    given = (
        (scan.id, scan.grade if scale == GRADE else visit.values.get(str(Slot(scale, joint))))
        for visit in history.visits
        for joint, scan in visit.accepted.items()
    )
    return {scan_id: float(mark) for scan_id, mark in given if isinstance(mark, int | float)}


def _pairs(history: History, marks: dict[str, float], scale: str) -> Iterator[tuple[Scan, Scan]]:
    """Each follow-up with its baseline, or with the joint's first visit that has the field."""
    first: dict[str, Scan] = {}
    for baseline, followup in Pairing(history).pairs():
        if baseline.id in marks:
            first.setdefault(baseline.joint, baseline)
        elif scale != GRADE:
            baseline = first.get(baseline.joint, baseline)
        if followup.id in marks:
            first.setdefault(followup.joint, followup)
        yield baseline, followup


def _unfitness(baseline: Scan, followup: Scan, is_real: bool, lack: str | None) -> str | None:
    """Why a pair trains no model."""
    if is_real and not (baseline.setup.is_real and followup.setup.is_real):
        return "simulated"
    if baseline.conflicts or followup.conflicts:
        return "in conflict"
    if lack:
        return lack
    if baseline.hidden or followup.hidden:
        return "blinded"
    if any(isinstance(s, Scan) and s.is_in_doubt for s in averaged(baseline) + averaged(followup)):
        return "finger in doubt"
    reasons = obstacles(baseline, followup)
    return f"not comparable: {reasons[0].partition('. ')[0].rstrip('.')}." if reasons else None


def _ids(baseline: Scan, followup: Scan) -> tuple[str, ...]:
    placements = (*averaged(baseline), *averaged(followup))
    return tuple(each.id for each in placements if isinstance(each, Scan))


def _regraded_note(pairs: Iterable[tuple[Scan, Scan]]) -> tuple[str, ...]:
    """A caution that counts the pairs with such a grade; nothing if there are none."""
    count = sum(baseline.regraded or followup.regraded for baseline, followup in pairs)
    if not count:
        return ()
    return (
        f"In {count} of the follow-ups a grade was changed after its results could be seen, which "
        "may flatter the model. `rascan export changes` marks them as `regraded`.",
    )
