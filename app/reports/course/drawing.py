"""The whole page, about one chosen visit, and the name of its file."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar
from urllib.parse import urlencode

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.entries import facts_of
from rascan.acquisition.archive.facts import in_order
from rascan.acquisition.followup.comparison import Comparison
from rascan.acquisition.followup.course import Course, VisitInFull
from rascan.acquisition.history import Visit
from rascan.acquisition.protocol import ClinicalField
from rascan.core.errors import NotFoundError
from rascan.core.parallel import in_parallel
from rascan.reports import wording
from rascan.reports.course import marks, timeline
from rascan.reports.course.joints import bar_scale, joint_rows, pictures
from rascan.reports.page import render

Value = TypeVar("Value")

_GRADE_SPAN = (0, len(wording.GRADES) - 1)
_MOST_NAME_LETTERS = 24
"""Of each name in a file's: two of them fit into its 255 bytes, in any script."""


def course_page(
    archive: Archive,
    course: Course,
    visit: VisitInFull | None,
    field: str | None = None,
    *,
    on_bench: bool = False,
    with_pictures: bool = True,
) -> str:
    """A self-contained page. On the bench, its visits and joints are links.

    `field` names the clinical value to draw: by default the protocol's first that has a value.
    Reading the scans' files for the pictures takes most of the time.
    """
    subject = course.subject

    def link(view: str, **more: str | None) -> str | None:
        given = {"subject": subject.name, "field": field if view == "course" else None} | more
        return f"#{view}?{urlencode({k: v for k, v in given.items() if v})}" if on_bench else None

    shared: dict[str, object] = {
        "subject": subject,
        "visit": visit,
        "conflicts": course.conflicts,
        "stem": visit and file_stem(subject.name, visit.name),
        "on_bench": on_bench,
        "link": link,
    }
    if visit is None:
        return render("course.html", **shared)
    records = {each.id: each for each in archive.view.history_of(subject.id).all_visits}
    window = timeline.window(course.visits, visit)
    shown = course.visits[window]
    has_scores = any(each.score and each.score.score is not None for each in shown)
    rows = joint_rows(course, visit, shown, has_scores)
    drawn = list(in_parallel(partial(pictures, archive), rows)) if with_pictures else None
    fields = _clinical_series(archive, [records.get(each.id) for each in shown], field)
    field_shown = field or next(iter(fields), None)
    joints_by_kind = defaultdict(list)
    for row in rows:
        joints_by_kind[row.mark.kind].append(row.joint)
    judged = next((each for _, each in _comparisons(shown) if each.model), None)
    return render(
        "course.html",
        **shared,
        visits=shown,
        earlier=course.visits[: window.start],
        later=course.visits[window.stop :],
        first_day=next((each.date for each in course.visits if each.scans), visit.date),
        periods=timeline.periods(course.visits, window, _baseline_reasons(archive, course)),
        has_scores=has_scores,
        plot=timeline.score_plot(shown, has_scores),
        grades=timeline.strip([timeline.mean_grade(each) for each in shown], _GRADE_SPAN),
        fields={name: declared for name, (declared, _) in fields.items()},
        field=field_shown,
        clinical=field_shown and timeline.strip(fields[field_shown][1]),
        rows=rows,
        drawn=drawn,
        bars=bar_scale(rows, timeline.LEAST_SPAN[has_scores]),
        joints_by_kind=joints_by_kind,
        baselines=_distinct(row.baseline.visit for row in rows if row.baseline),
        cautions=_cautions(shown),
        model=judged and judged.to_json()["model"],
        scale=judged.model.scale if judged and judged.model else "grade",
        origins={scan.setup.origin for each in shown for scan in each.scans},
        operators=_distinct(scan.operator for scan in visit.scans),
        graders=_distinct(scan.grader for scan in visit.scans),
        calibrations=_distinct(scan.result.basis.calibration or "none" for scan in visit.scans),
        lock=archive.view.lock(),
        footnotes=marks.Footnotes(),
        words=wording.vocabulary(),
        marks=marks,
        wording=wording,
    )


def file_stem(subject: str, visit: str) -> str:
    """The name of a report's file, without its suffix.

    `P007_week_6`. Names that cannot be read back from that get a digest, so none collide.
    """
    words = "[A-Za-z0-9][A-Za-z0-9-]*"
    if re.fullmatch(words, subject) and re.fullmatch(f"{words}( {words})*", visit):
        return f"{subject}_{visit.replace(' ', '_')}"
    legible = (re.sub(r"\W+", "_", name)[:_MOST_NAME_LETTERS] for name in (subject, visit))
    digest = hashlib.sha256(f"{subject}\n{visit}".encode()).hexdigest()[:12]
    return f"{'_'.join(legible)}.{digest}"


def _comparisons(visits: Sequence[VisitInFull]) -> Iterator[tuple[str, Comparison]]:
    """All that the verdicts and scores rest on, each with its joint."""
    for entry in (entry for visit in visits for entry in visit.joints):
        yield from ((entry.joint, each) for each in (entry.comparison, entry.since_first) if each)


def _cautions(visits: Sequence[VisitInFull]) -> list[str]:
    """Each once, and after its joints if it does not hold for every one that was judged."""
    judged, joints_of = set(), defaultdict[str, dict[str, None]](dict)
    for joint, comparison in _comparisons(visits):
        if comparison.model:
            judged.add(joint)
        for caution in comparison.cautions:
            if caution != comparison.stand_in:  # which is a footnote
                joints_of[caution][joint] = None
    return [
        caution if judged and judged <= joints.keys() else f"{', '.join(joints)}: {caution}"
        for caution, joints in joints_of.items()
    ]


def _clinical_series(
    archive: Archive, visits: Sequence[Visit | None], asked_for: str | None
) -> dict[str, tuple[ClinicalField, list[float | None]]]:
    """Each visit's value of every numeric field that is asked for or has one, by name."""
    declared = {n: f for n, f in archive.protocol.fields_of("visit").items() if f.is_numeric}
    if asked_for and asked_for not in declared:
        raise NotFoundError(
            f"The protocol has no number {asked_for!r} for a visit. "
            f"It has: {', '.join(declared) or 'none'}."
        )
    found = {}
    for name, field in declared.items():
        # A field may have had another type when a value was entered.
        values = [visit and visit.values.get(name) for visit in visits]
        numbers = [value if isinstance(value, int | float) else None for value in values]
        if name == asked_for or any(number is not None for number in numbers):
            found[name] = field, numbers
    return found


def _baseline_reasons(archive: Archive, course: Course) -> dict[str, str | None]:
    """Why each visit was made a baseline, by visit id."""
    ids = [visit.id for visit in course.visits if visit.set_as_baseline]
    entries = in_order(archive.view.entries_of(*ids)) if ids else ()
    return {entry.about: entry.reason for entry in entries if facts_of(entry).get("is_baseline")}


def _distinct(values: Iterable[Value | None]) -> list[Value]:
    return [value for value in dict.fromkeys(values) if value is not None]
