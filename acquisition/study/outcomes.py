"""What a trial asks of the records: each patient's changes since their first baseline."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from statistics import fmean

from rascan.acquisition.archive import Archive
from rascan.acquisition.fields import name_key
from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.followup.pairing import Pairing
from rascan.acquisition.followup.pairs import has_seen
from rascan.acquisition.followup.score import Score, scores_of_all
from rascan.acquisition.history import History, Visit
from rascan.acquisition.protocol import Protocol
from rascan.acquisition.schedule import schedule
from rascan.core.progress import Progress

SCORE, GRADE, BRIGHTNESS = "score", "grade", "brightness"
_SUBJECTS_AT_ONCE = 20
"""Enough to judge at NumPy's speed, and few enough that memory stays flat."""


@dataclass(frozen=True)
class FollowUp:
    name: str
    """The protocol's name for it, if it has one."""
    days: int
    """Since the baseline."""
    score: Score | None
    changes: Mapping[str, float]
    """By measure: the score, the grade, a numeric field, or what is measured without a model."""


@dataclass(frozen=True)
class Outcomes:
    """One patient's. One who was never scanned has no baseline and nothing else."""

    subject_id: str
    subject: str
    is_withdrawn: bool
    baseline: str | None = None
    """The name of the first visit with a good scan."""
    site: str = ""
    """The station that took the baseline."""
    is_simulated: bool = False
    in_training: bool = False
    """Whether a model that scores them was trained on any of their scans."""
    is_unsettled: bool = False
    """Whether their records have an open conflict, or a scan that may be of another finger."""
    levels: Mapping[str, float] = field(default_factory=dict)
    """By measure, its value at the baseline. Brightness is a logarithm."""
    followups: Mapping[str, FollowUp] = field(default_factory=dict)
    """By the `name_key` of each one's name."""


def outcomes_of(
    archive: Archive,
    judging: Judging,
    subject_ids: Collection[str],
    progress: Progress,
    by_model: bool = True,
) -> Iterator[Outcomes]:
    protocol, waiting, done = archive.protocol, iter(subject_ids), 0
    while some := list(islice(waiting, _SUBJECTS_AT_ONCE)):
        pairings = [Pairing(archive.view.history_of(subject_id)) for subject_id in some]
        found = scores_of_all(judging, pairings, by_model=by_model)
        for pairing, scores in zip(pairings, found, strict=True):
            yield _outcomes(pairing.history, scores, protocol)
        progress(done := done + len(some), len(subject_ids))


def _outcomes(history: History, scores: Mapping[str, Score], protocol: Protocol) -> Outcomes:
    subject, visits = history.subject, [visit for visit in history.visits if not visit.is_empty]
    start = next((place for place, visit in enumerate(visits) if visit.accepted), None)
    if start is None:
        return Outcomes(subject.id, subject.name, subject.is_withdrawn)
    baseline, numeric = visits[start], {k for k, each in protocol.fields.items() if each.is_numeric}
    planned = {each.held_as: each.name for each in schedule(history, protocol, date.today())}
    # What the clinic recorded at screening stands for the baseline, unless it was recorded again.
    before = {k: v for visit in visits[: start + 1] for k, v in _recorded(visit, numeric).items()}
    followups: dict[str, FollowUp] = {}
    for visit in visits[start + 1 :]:
        now, score = _recorded(visit, numeric), scores.get(visit.id)
        changes = _means({key: now[key] - before[key] for key in now if key in before})
        if score:
            changes = {each.name: each.percent for each in score.measured} | changes
            changes |= {} if score.score is None else {SCORE: score.score}
        name = planned.get(visit.name, visit.name)
        followups[name_key(name)] = FollowUp(
            name, (visit.date - baseline.date).days, score, changes
        )
    scans, models = baseline.accepted.values(), {score.model for score in scores.values()}
    own = {name: subject.values[name] for name in numeric if _is_number(subject.values.get(name))}
    brightness = fmean(math.log(scan.values["peak"]) for scan in scans)
    return Outcomes(
        subject.id,
        subject.name,
        subject.is_withdrawn,
        planned.get(baseline.name, baseline.name),
        history.site or "",
        not all(scan.setup.is_real for scan in scans),
        any(has_seen(model, history.scans) for model in models if model),
        bool(history.conflicts)
        or any(scan.is_in_doubt for visit in visits for scan in visit.accepted.values()),
        {BRIGHTNESS: brightness} | _means(before) | own,
        followups,
    )


def _recorded(visit: Visit, numeric: Collection[str]) -> dict[tuple[str, str], float]:
    """What the clinic wrote down, by measure and joint. A visit's own field has no joint."""
    found: dict[tuple[str, str], float] = {(GRADE, j): grade for j, grade in visit.grades.items()}
    for key, value in visit.values.items():
        name, _, joint = key.partition("@")
        if name in numeric and _is_number(value):
            found[name, joint] = value
    return found


def _is_number(value: object) -> bool:
    """A field that is now declared a number may hold what was entered when it was not."""
    return type(value) in (int, float)


def _means(values: Mapping[tuple[str, str], float]) -> dict[str, float]:
    """Each measure's mean over its joints."""
    grouped: dict[str, list[float]] = {}
    for (name, _), value in values.items():
        grouped.setdefault(name, []).append(value)
    return {name: fmean(each) for name, each in grouped.items()}
