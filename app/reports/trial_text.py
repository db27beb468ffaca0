"""A comparison of arms in words and tables, for the terminal, the JSON and the report alike."""

import math
from collections.abc import Iterator

from rascan.acquisition.study.cohort import FATES, Fate
from rascan.acquisition.study.contrasts import IMPUTATIONS, POWER, Contrast
from rascan.acquisition.study.outcomes import BRIGHTNESS, GRADE, SCORE
from rascan.acquisition.study.trial import ArmContrast, Measure, Response, Trial
from rascan.core.plain import number_of
from rascan.core.stats import Estimate
from rascan.core.tables.table import listed
from rascan.reports.grid import Grid

FATE_WORDS: dict[Fate, str] = {
    "no records": "No records here",
    "no baseline": "No baseline scan",
    "withdrew": "Withdrew before the visit",
    "no such visit": "Visit missed, or not yet held",
    "nothing usable": "Nothing usable at the visit",
    "analysed": "Analysed",
}
RESPONSES = (
    "Each measure's change, among the patients analysed. The standardised response is an arm's "
    "mean change over its standard deviation. The correlation is with the first measure, over all "
    "arms."
)
NEXT_TRIAL = (
    "The patients that each arm of a next trial would need, before dropouts, for "
    f"{POWER:.0%} power at a two-sided 5%, if the difference and the scatter are as here. The "
    "range follows from the difference's interval: where ranges overlap much, this trial cannot "
    "rank the measures."
)
_MOST_NEEDED = 100_000
_MOST_NAMES = 6


def cautions(trial: Trial) -> list[str]:
    """What the reader must know before the answer."""
    return [*_of_models(trial), *_of_list(trial), *_of_analysis(trial)]


def status(lock: str | None, was_unblinded: bool) -> str:
    if lock:
        return f"The study is locked. Its fingerprint is {lock}."
    unblinded = " This comparison unblinded it, and is in its audit trail." * was_unblinded
    return f"The study is not locked, so its records may still change.{unblinded}"


def overview(trial: Trial) -> str:
    sites = number_of(len(trial.sites), "site")
    return (
        f"{trial.analysed:,} of {len(trial.patients):,} randomised patients analysed at visit "
        f"{trial.visit}, from {sites}."
    )


def answers(trial: Trial) -> list[str]:
    """A sentence for each arm but control."""
    return [_answer(trial, each) for each in trial.contrasts]


def label(measure: Measure) -> str:
    return f"{measure.label} ({measure.unit})" if measure.unit else measure.label


def method(trial: Trial) -> str:
    severity = {GRADE: "mean grade", BRIGHTNESS: "brightness of the joints"}.get(
        trial.severity, trial.severity
    )
    site = "site and " if len(trial.sites) > 1 and not trial.is_confounded else ""
    unknown = sum(each.severity is None for each in trial.patients if each.fate == "analysed")
    return (
        "Each patient counts once, with the change since their first baseline. The differences "
        f"come from an analysis of covariance, adjusted for {site}the {severity} at baseline, "
        "with 95% intervals that allow arms to differ in spread."
        + f" That severity is unknown for {unknown}, who are analysed all the same."
        * bool(unknown)
    )


def missing_visits(trial: Trial) -> str:
    lacking = sum(
        each.fate not in ("no records", "no baseline", "analysed") for each in trial.patients
    )
    if not lacking:
        return f"No patient with a baseline lacks visit {trial.visit}, so nothing was imputed."
    check = (
        f"As a check, their visits were imputed {IMPUTATIONS} times from arm, site, severity and "
        "their earlier visits. Neither analysis can allow for reasons that were not recorded."
        if any(not math.isnan(each.difference) for each in trial.imputed)
        else "There are too few patients to check that by imputation."
    )
    return (
        f"The result leaves out {_patients(lacking)} with a baseline and no change at visit "
        f"{trial.visit}; nothing is carried forward. It assumes that they changed like others of "
        f"their arm, site and severity. {check}"
    )


def contrasts_grid(trial: Trial) -> Grid:
    analyses = {"Result": trial.contrasts, "Check: unadjusted": trial.unadjusted}
    analyses |= {"Check: gaps imputed": trial.imputed} if trial.imputed else {}
    has_many = len(trial.contrasts) > 1
    rows = [
        [each.arm, analysis, _signed(each.estimate), _p(each.p), *[_p(each.p_holm)] * has_many]
        for place in range(len(trial.contrasts))
        for analysis, found in analyses.items()
        if (each := found[place]) and (analysis == "Result" or not math.isnan(each.difference))
    ]
    header = ["Arm", "Analysis", f"Difference from {trial.control}", "p", *["Holm's p"] * has_many]
    return Grid(header, rows, (0, 1))


def course_grid(trial: Trial) -> Grid:
    rows = [
        [point.visit, f"{point.day:.0f}", arm.arm, str(point.patients), _signed(point.change)]
        for place in range(len(trial.arms[0].course))
        for arm in trial.arms
        for point in [arm.course[place]]
    ]
    return Grid(["Visit", "Day", "Arm", "Patients", "Mean change"], rows, (0, 2))


def flow_grid(trial: Trial) -> Grid:
    steps = {"Randomised": [arm.randomised for arm in trial.arms]}
    for fate in FATES:
        if any(counts := [arm.flow[fate] for arm in trial.arms]):
            steps[FATE_WORDS[fate]] = counts
    blank = [""] * len(trial.arms)
    rows = [["Enrolled", *blank, str(trial.enrolled)]]
    rows += [["Not on the list", *blank, str(len(trial.not_randomised))]] * bool(
        trial.not_randomised
    )
    rows += [[step, *map(str, counts), str(sum(counts))] for step, counts in steps.items()]
    return Grid(["Patients", *(arm.arm for arm in trial.arms), "All"], rows)


def responses_grid(trial: Trial) -> Grid:
    rows = [
        [
            *(label(measure), each.arm, str(each.patients), _signed(each.standardised_response)),
            _signed(measure.correlation) if measure.correlation and not place else "",
        ]
        for measure in trial.measures
        for place, each in enumerate(measure.arms)
    ]
    header = ["Measure", "Arm", "Patients", "Standardised response", "Correlation"]
    return Grid(header, rows, (0, 1))


def next_trial_grid(trial: Trial) -> Grid:
    rows = [
        [label(measure), each.arm, _signed(each.contrast.estimate), _needed(each)]
        for measure in trial.measures
        for each in measure.arms
        if each.contrast
    ]
    header = ["Measure", "Arm", f"Difference from {trial.control}", "Patients needed"]
    return Grid(header, rows, (0, 1))


def left_out_grid(trial: Trial) -> Grid:
    rows = [[p.subject, p.arm, FATE_WORDS[p.fate]] for p in trial.patients if p.fate != "analysed"]
    rows += [[name, "", "Not on the list"] for name in trial.not_randomised]
    return Grid(["Subject", "Arm", "Why"], rows, (0, 1, 2))


def patients_grid(trial: Trial) -> Grid:
    """All that the result rests on, so that it can be worked out again elsewhere."""
    rows = [
        [each.subject, each.arm, each.site or "", each.fate]
        + ["" if value is None else f"{value:+.12f}" for value in (each.severity, each.change)]
        + [str(each.withdrawn)]
        for each in trial.patients
    ]
    header = ["subject", "arm", "site", "fate", "severity", "change", "withdrawn"]
    return Grid(header, rows, (0, 1, 2, 3, 6))


def _needed(response: Response) -> str:
    def count(patients: int | None) -> str:
        return "no limit" if patients is None or patients > _MOST_NEEDED else f"{patients:,}"

    if response.patients_needed is None or response.patients_needed > _MOST_NEEDED:
        return "–"
    ends = f"{count(response.fewest_needed)} to {count(response.most_needed)}"
    return f"{count(response.patients_needed)} ({ends})"


def _answer(trial: Trial, contrast: ArmContrast) -> str:
    arm, outcome = contrast.arm, trial.measures[0]
    if math.isnan(contrast.difference):
        return f"Arm {arm} has too few patients at visit {trial.visit} to be compared."
    # Which way is better is known of the scanner's own measures, and not of a clinic's.
    is_graded = trial.outcome == GRADE or (trial.outcome, outcome.unit) == (SCORE, "grades")
    lower, higher = (
        ("did better than", "did worse than") if is_graded else ("ended below", "ended above")
    )
    side = lower if contrast.difference < 0 else higher
    verdict = side if _is_clear(contrast) else "did not clearly differ from"
    p = _p(contrast.p)
    holm = " That does not hold after allowing for the number of arms." * (
        contrast.p < 0.05 <= contrast.p_holm
    )
    return (
        f"At visit {trial.visit}, arm {arm} {verdict} arm {trial.control}: "
        f"{'the score' if trial.outcome == SCORE else outcome.label} differed by "
        f"{f'{_signed(contrast.estimate)} {outcome.unit}'.strip()}, "
        f"p {p if p.startswith('<') else f'= {p}'}.{holm}"
    )


def _of_models(trial: Trial) -> Iterator[str]:
    for model in trial.models:
        if model.simulated:
            yield (
                f"Demonstration only: model {model.name} was trained on simulation, and says "
                "nothing about a patient."
            )
    if trial.departs_from_lock:
        yield "This is not the locked result: the study was not locked with this model active."
    if trial.in_training:
        yield (
            f"The model was trained on {trial.in_training} of this trial's patients. Their scores "
            "have learnt from their grades, which flatters the scanner. Use a model from other "
            "patients."
        )
    if len(trial.models) > 1:
        yield f"The scores come from different models: {listed(m.name for m in trial.models)}."
    if trial.simulated == trial.analysed:
        yield "The scans are simulated: there is no real patient in this trial."
    elif trial.simulated:
        yield f"Among real patients are {trial.simulated} whose scans are simulated."


def _of_list(trial: Trial) -> Iterator[str]:
    if unknown := [each.subject for each in trial.patients if each.fate == "no records"]:
        yield (
            f"On the list, but not in this home ({len(unknown)}): "
            f"{listed(unknown, most=_MOST_NAMES)}. Unless they were erased, check their spelling, "
            "and that every site's bundle has been imported."
        )
    if others := trial.not_randomised:
        yield (
            f"In this home, but without an arm on the list, and so left out ({len(others)}): "
            f"{listed(others, most=_MOST_NAMES)}."
        )
    for arm in (arm.arm for arm in trial.arms if arm.randomised == 1):
        yield f"Only one patient is in arm {arm!r}. Check its spelling on the list."
    yield from trial.notes


def _of_analysis(trial: Trial) -> Iterator[str]:
    if trial.is_confounded:
        yield (
            "The arms were not mixed within the sites, so the result is not adjusted for site: "
            "a difference between the sites would pass for an effect."
        )
    if gone := [p.subject for p in trial.patients if p.withdrawn and p.fate == "analysed"]:
        yield (
            f"Analysed with the visits that they had, although they have withdrawn ({len(gone)}): "
            f"{listed(gone, most=_MOST_NAMES)}."
        )
    if trial.unsettled:
        yield (
            "Analysed although their records have an open conflict, or a scan that may be of "
            f"another finger: {listed(trial.unsettled, most=_MOST_NAMES)}. See `rascan report`."
        )
    for reason, patients in list(trial.withheld.items())[:2]:
        yield f"No score at this visit for {_patients(patients)}: {reason}"
    for result, check in zip(trial.contrasts, trial.imputed, strict=False):
        if not math.isnan(result.p + check.p) and _is_clear(result) != _is_clear(check):
            yield (
                f"For arm {result.arm}, whether p is below 0.05 depends on the missing visits: "
                f"with them imputed, the difference is {_signed(check.estimate)}."
            )


def _is_clear(contrast: Contrast) -> bool:
    return contrast.low * contrast.high > 0


def _patients(count: int) -> str:
    return number_of(count, "patient")


def _signed(estimate: Estimate) -> str:
    """The number with its sign and two decimals, or more for a field whose range is small."""
    size = max(abs(estimate.value), estimate.high - estimate.low)
    return format(estimate, "+.4f" if 1e-6 < size < 0.02 else "+.2f")


def _p(p: float) -> str:
    return "–" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
