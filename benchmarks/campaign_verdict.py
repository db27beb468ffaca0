"""The simulated figures of docs/verdict.md: `python -m benchmarks.campaign_verdict`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from rascan.acquisition.simulated_study import (
    SMALL_SENSOR,
    SimulatedOperator,
    simulated_study,
    with_course,
)
from rascan.classify import DEFAULT_FORM, FORMS, Change, Model, Study, demo_model, fit_model, judge
from rascan.device.simulated import Sensor, cohort

TRIALS, SITES = 500, 20
SEED = 100
"""The sites' studies have the seeds below SITES, so no model has seen these people."""
OUTCOMES = ("improved", "inconclusive", "not improved")
SCORES = ("errors", "errors expected", "verdict right", "inconclusive")
COURSES = ((2, 2), (2, 1.5), (2, 1), (3, 0), (1, 2))


def placed_again(sensor: Sensor = SMALL_SENSOR) -> list[Change]:
    """Each trial is another person's joint, scanned, taken out, taped and scanned again."""
    operator = SimulatedOperator(SEED, sensor)
    visits = [case.baseline for case in cohort(TRIALS, TRIALS, SEED)]
    return accepted((operator.examine(visit), operator.repeat(visit)) for visit in visits)


def course(before: float, after: float, trials: int = TRIALS) -> list[Change]:
    """At two visits, between which the hand's blood flow differs too."""
    operator, rng = SimulatedOperator(SEED), np.random.default_rng(SEED + 1)
    cases = [with_course(case, before, after, rng) for case in cohort(trials, trials, SEED)]
    return accepted((operator.examine(c.baseline), operator.examine(c.followup)) for c in cases)


def accepted(pairs) -> list[Change]:
    return [Change(baseline, followup) for baseline, followup in pairs if baseline and followup]


def shares(changes: Sequence[Change], model: Model) -> np.ndarray:
    """Of each of OUTCOMES."""
    outcomes = [judge(change, model).outcome for change in changes]
    return np.array([outcomes.count(outcome) for outcome in OUTCOMES]) / len(outcomes)


def situations() -> Iterator[tuple[str, list[Change]]]:
    repeats = placed_again()
    yield "A scan against itself", [Change(each.baseline, each.baseline) for each in repeats]
    yield "Placed again", repeats
    yield "Placed again, 1280x1024", placed_again(Sensor())
    for before, after in COURSES:
        yield f"Grade {before} to {after}", course(before, after)


def scores(model: Model, study: Study) -> list[float]:
    """The ROC area, and then the shares that SCORES names."""
    truth = np.array(study.improved)
    chances = np.array([model.probability(change) for change in study.changes])
    outcomes = np.array([judge(change, model).outcome for change in study.changes])
    return [
        roc_auc_score(truth, chances),
        np.mean((chances > 0.5) != truth),
        np.mean(np.minimum(chances, 1 - chances)),
        np.mean(outcomes == np.where(truth, "improved", "not improved")),
        np.mean(outcomes == "inconclusive"),
    ]


def main() -> None:
    studies = [simulated_study(seed=seed) for seed in range(SITES)]
    sites = {form: [fit_model(study, "site", form) for study in studies] for form in FORMS}
    unseen = simulated_study(300, 1000, SEED)
    results = {form: np.array([scores(model, unseen) for model in sites[form]]) for form in FORMS}
    for name, result in (results | {"demo": np.array([scores(demo_model(), unseen)])}).items():
        area, *rates = result.mean(axis=0)
        named = (f"{score} {rate:.1%}" for score, rate in zip(SCORES, rates, strict=True))
        print(f"{name}: ROC area {area:.3f}", *named, sep=", ")
    area, _, _, right, _ = (results["log"] > results["plain"]).sum(axis=0)
    print(f"Of {SITES} studies, log has the larger area in {area}, more verdicts right in {right}")

    without_repeats = [replace(model, repeatability=None) for model in sites[DEFAULT_FORM]]
    print(f"| Joint | Trials | demo: {', '.join(OUTCOMES)} | sites: improved | without repeats |")
    for name, changes in situations():
        cells = [f"{share:.1%}" for share in shares(changes, demo_model())]
        for models in (sites[DEFAULT_FORM], without_repeats):
            improved = [shares(changes, model)[0] for model in models]
            cells.append(f"{np.mean(improved):.1%} ({min(improved):.1%} to {max(improved):.1%})")
        print(f"| {name} | {len(changes)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
