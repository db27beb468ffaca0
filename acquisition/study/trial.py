"""The answer to a trial's question: how each arm changed, and how it differs from control."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rascan.acquisition.archive import Archive
from rascan.acquisition.fields import name_key
from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.followup.score import Score
from rascan.acquisition.protocol import Protocol
from rascan.acquisition.study import contrasts
from rascan.acquisition.study.arms import Allocation
from rascan.acquisition.study.cohort import FATES, Cohort, Fate, Patient
from rascan.acquisition.study.contrasts import Contrast, Fit, Patients
from rascan.acquisition.study.outcomes import BRIGHTNESS, GRADE, SCORE, Outcomes, outcomes_of
from rascan.classify import Model
from rascan.classify.score import MEASURED
from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.progress import Progress, no_progress
from rascan.core.stats import Estimate, holm
from rascan.core.tables.table import listed


@dataclass(frozen=True)
class Question:
    """What is to be compared. `asked` makes it, and checks it before anything is unblinded."""

    visit: str
    outcome: str = SCORE
    severity: str | None = None
    """By default the baseline grade or, where most have none, the baseline brightness."""


@dataclass(frozen=True)
class ArmContrast(Contrast):
    arm: str = ""
    p_holm: float = np.nan
    """Adjusted for the number of arms that are compared with control."""


@dataclass(frozen=True)
class Point:
    """An arm's mean change at one visit, among those who had it."""

    visit: str
    day: float
    patients: int
    change: Estimate


@dataclass(frozen=True)
class Arm:
    arm: str
    randomised: int
    flow: dict[Fate, int]
    course: tuple[Point, ...]


@dataclass(frozen=True)
class Response:
    """What one measure shows of one arm. Control has no contrast."""

    arm: str
    patients: int
    standardised_response: Estimate
    contrast: Contrast | None = None
    patients_needed: int | None = None
    """In each arm of a next trial, if the difference and the scatter are as they were here."""
    fewest_needed: int | None = None
    most_needed: int | None = None
    """At the two ends of the difference's interval. None if that holds zero."""


@dataclass(frozen=True)
class Measure:
    measure: str
    label: str
    unit: str
    correlation: Estimate | None
    """Of the patients' changes with those in the outcome."""
    arms: tuple[Response, ...]


@dataclass(frozen=True)
class Trial:
    visit: str
    control: str
    outcome: str
    severity: str
    contrasts: tuple[ArmContrast, ...]
    unadjusted: tuple[ArmContrast, ...]
    imputed: tuple[ArmContrast, ...]
    """Empty if nobody with a baseline lacks the visit."""
    arms: tuple[Arm, ...]
    measures: tuple[Measure, ...]
    """The outcome first."""
    sites: dict[str, int]
    """The patients analysed at each."""
    is_confounded: bool
    enrolled: int
    not_randomised: tuple[str, ...]
    patients: tuple[Patient, ...]
    models: tuple[Model, ...]
    in_training: int
    """How many of the patients a model that scores them was trained on."""
    simulated: int
    """How many of those analysed were simulated."""
    unsettled: tuple[str, ...]
    """Those analysed whose records have an open conflict, or a finger in doubt."""
    withheld: dict[str, int]
    """Each reason for which a patient who had the visit has no score, and how many have it."""
    notes: tuple[str, ...]
    departs_from_lock: bool = False
    """Whether the scores are another model's than the one that the study was locked with."""

    @property
    def analysed(self) -> int:
        return sum(self.sites.values())


def asked(protocol: Protocol, visit: str, outcome: str, severity: str | None) -> Question:
    """The question, with its measures in the protocol's own spelling."""
    name_key(visit)
    fields = [name for name, field in protocol.fields.items() if field.is_numeric]
    return Question(
        visit,
        _among(outcome, [SCORE, GRADE, *_changing_fields(protocol), *MEASURED], "the outcome"),
        severity and _among(severity, [GRADE, *fields, BRIGHTNESS], "the baseline severity"),
    )


def analyse(
    archive: Archive,
    judging: Judging,
    allocation: Allocation,
    question: Question,
    progress: Progress = no_progress,
) -> Trial:
    """The comparison, of the records as the view shows them."""
    patients, by_model = allocation.of_subjects, question.outcome not in MEASURED
    everybody = list(outcomes_of(archive, judging, patients, progress, by_model))
    unlisted = (each for each in archive.view.subjects() if each.id not in patients)
    others = [each.name for each in unlisted if each.last_visit or each.values]
    return trial_of(everybody, allocation, archive.protocol, question, others)


def trial_of(
    everybody: Sequence[Outcomes],
    allocation: Allocation,
    protocol: Protocol,
    question: Question,
    not_randomised: Sequence[str] = (),
) -> Trial:
    cohort, names = Cohort(everybody, allocation, protocol, question.visit), allocation.arms
    outcome, visit = question.outcome, cohort.visits[cohort.place].name
    changes = cohort.changes(outcome)
    is_analysed = ~np.isnan(change := changes[:, cohort.place])
    severity = _severity(cohort, question)
    patients = cohort.patients(severity)
    held = (each.followups.get(name_key(visit)) for each in cohort.members)
    scores = [followup.score if followup else None for followup in held]
    unscored = (score for score in scores if score and score.score is None and outcome == SCORE)
    withheld = Counter(reason for score in unscored for reason in score.withheld)
    if not (fit := contrasts.compare_arms(change, patients)).contrasts:
        counts = np.bincount(cohort.arms[is_analysed], minlength=len(names)).tolist()
        raise _too_few(dict(zip(names, counts, strict=True)), outcome, visit, withheld)
    imputed = None
    if not is_analysed.all():
        imputed = contrasts.compare_imputed(changes[:, : cohort.place + 1], patients)
    fates = tuple(cohort.fates(outcome, severity))
    analysed = [cohort.members[row] for row in np.flatnonzero(is_analysed)]
    used = [s for s, kept in zip(scores, is_analysed, strict=True) if s and kept]
    return Trial(
        visit=visit,
        control=names[0],
        outcome=outcome,
        severity=severity,
        contrasts=_by_arm(fit, names),
        unadjusted=_by_arm(contrasts.compare_arms(change, patients.unadjusted()), names),
        imputed=_by_arm(imputed, names) if imputed else (),
        arms=tuple(_arms(cohort, changes, fates, names)),
        measures=tuple(_measures(cohort, protocol, outcome, patients, names, used)),
        sites=dict(sorted(Counter(each.site for each in analysed).items())),
        is_confounded=fit.is_confounded,
        enrolled=len(fates) + len(not_randomised),
        not_randomised=tuple(not_randomised),
        patients=fates,
        models=tuple(dict.fromkeys(score.model for score in used if score.model)),
        in_training=sum(each.in_training for each in everybody),
        simulated=sum(each.is_simulated for each in analysed),
        unsettled=tuple(each.subject for each in analysed if each.is_unsettled),
        withheld=dict(withheld.most_common()),
        notes=allocation.notes,
    )


def _among(name: str, choices: list[str], role: str) -> str:
    for choice in choices:
        if choice.casefold() == name.strip().casefold():
            return choice
    raise InputError(f"{name!r} cannot be {role}. Choose {listed(choices, ' or ', most=40)}.")


def _changing_fields(protocol: Protocol) -> list[str]:
    return [k for k, each in protocol.fields.items() if each.is_numeric and each.level != "subject"]


def _severity(cohort: Cohort, question: Question) -> str:
    if question.severity:
        if np.isnan(cohort.levels(question.severity)).all():
            raise InputError(f"No patient on the list has a {question.severity} at baseline.")
        return question.severity
    if question.outcome != SCORE and question.outcome not in MEASURED:
        return question.outcome
    return GRADE if np.isnan(cohort.levels(GRADE)).mean() <= 0.5 else BRIGHTNESS


def _too_few(
    counts: dict[str, int], outcome: str, visit: str, withheld: Counter[str]
) -> InputError:
    if withheld and not any(counts.values()):
        return InputError(
            f"No patient has a score at visit {visit}. {withheld.most_common(1)[0][0]} "
            "--model names another model, and --outcome brightness needs none."
        )
    have = ", ".join(f"{count} in {arm!r}" for arm, count in counts.items())
    return InputError(
        f"Too few patients have a change in {outcome} at visit {visit}: {have}. Control and "
        "another arm need two each, and one more for each further site and for the severity."
    )


def _by_arm(fit: Fit, names: Sequence[str]) -> tuple[ArmContrast, ...]:
    found = [fit.contrasts.get(arm, Contrast()) for arm in range(1, len(names))]
    adjusted = holm([each.p for each in found]).tolist()
    return tuple(
        ArmContrast(**vars(each), arm=name, p_holm=p_holm)
        for each, name, p_holm in zip(found, names[1:], adjusted, strict=True)
    )


def _arms(
    cohort: Cohort, changes: Floats, fates: Sequence[Patient], names: Sequence[str]
) -> Iterator[Arm]:
    for arm, name in enumerate(names):
        flow = Counter(each.fate for each in fates if each.arm == name)
        course = (
            Point(visit.name, visit.day, int((~np.isnan(own)).sum()), contrasts.mean_of(own))
            for visit, own in zip(cohort.visits, changes[cohort.arms == arm].T, strict=True)
        )
        yield Arm(name, flow.total(), {fate: flow[fate] for fate in FATES}, tuple(course))


def _measures(
    cohort: Cohort,
    protocol: Protocol,
    outcome: str,
    patients: Patients,
    names: Sequence[str],
    scores: Sequence[Score],
) -> Iterator[Measure]:
    """Each among the patients analysed, so that none gains by resting on easier ones."""
    scale = next((score.model.scale for score in scores if score.model), GRADE)
    described = {
        SCORE: ("Scanner's score", "grades" if scale == GRADE else scale),
        **{name: (name.capitalize(), "%") for name in MEASURED},
        GRADE: ("Mean grade", "grades"),
        **{k: (field.label or k, field.unit or "") for k, field in protocol.fields.items()},
    }
    primary = cohort.changes(outcome)[:, cohort.place]
    for measure in dict.fromkeys([outcome, SCORE, GRADE, *_changing_fields(protocol)]):
        change = np.where(np.isnan(primary), np.nan, cohort.changes(measure)[:, cohort.place])
        if np.isnan(change).all():
            continue
        fit = contrasts.compare_arms(
            change, patients if measure in (outcome, SCORE) else cohort.patients(measure)
        )
        responses = (
            _response(name, change[cohort.arms == arm], fit.contrasts.get(arm), fit.residual_sd)
            for arm, name in enumerate(names)
        )
        agreement = None if measure == outcome else contrasts.correlation(change, primary)
        yield Measure(measure, *described[measure], agreement, tuple(responses))


def _response(arm: str, change: Floats, contrast: Contrast | None, sd: float) -> Response:
    own = (arm, int((~np.isnan(change)).sum()), contrasts.standardised_response(change))
    if contrast is None:
        return Response(*own)
    nearest, furthest = sorted([abs(contrast.low), abs(contrast.high)])
    sizes = (contrast.difference, furthest, nearest if contrast.low * contrast.high > 0 else 0.0)
    return Response(*own, contrast, *(contrasts.patients_needed(size, sd) for size in sizes))
